daemon_sources += files(
  'devices.c', 'meters.c', 'source.c',
)
