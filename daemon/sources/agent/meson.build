daemon_sources += files(
  'drain.c', 'events.c', 'gpu.c', 'heap.c', 'injected.c', 'io.c', 'names.c', 'position.c',
  'readings.c', 'segment.c', 'slot.c', 'source.c', 'spans.c', 'teams.c', 'timers.c', 'totals.c',
)
