daemon_sources += files(
  'coverage.c', 'hang.c', 'list.c', 'scan.c', 'usage.c',
  'agent/events.c', 'agent/injected.c', 'agent/names.c', 'agent/segment.c', 'agent/slot.c', 'agent/source.c',
  'node/devices.c', 'node/meters.c', 'node/source.c',
  'plugins/check.c', 'plugins/runner.c', 'plugins/source.c',
  'agent/io.c', 'agent/readings.c', 'agent/spans.c', 'agent/timers.c', 'agent/totals.c',
  'agent/heap.c',
  'counters/source.c',
  'sample/perf.c', 'sample/records.c', 'sample/sampler.c', 'sample/source.c',
  'sample/stop.c', 'sample/tracer.c',
  'agent/gpu.c', 'agent/position.c', 'sample/look.c',
  'gpu/idle.c', 'gpu/launches.c', 'gpu/memory.c', 'gpu/records.c', 'gpu/source.c', 'gpu/totals.c',
  'agent/teams.c', 'openmp.c',
  'watch/buffer.c', 'watch/watch.c',
)
subdir('gpu_counters')
subdir('bpf')
subdir('probe')
subdir('sched')
