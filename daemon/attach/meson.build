daemon_sources += files(
  'adopt.c', 'borrow.c', 'inject.c', 'load.c', 'moment.c', 'refusal.c', 'survey.c',
)
