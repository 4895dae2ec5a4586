daemon_sources += files(
  'buffer.c', 'watch.c',
)
