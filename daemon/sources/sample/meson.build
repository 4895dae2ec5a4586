daemon_sources += files(
  'look.c', 'perf.c', 'records.c', 'sampler.c', 'source.c', 'stop.c', 'tracer.c',
)
