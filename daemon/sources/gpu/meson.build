daemon_sources += files(
  'idle.c', 'launches.c', 'memory.c', 'records.c', 'source.c', 'totals.c',
)
