daemon_sources += files(
  'source.c',
)
