daemon_sources += files(
  'check.c', 'runner.c', 'source.c',
)
