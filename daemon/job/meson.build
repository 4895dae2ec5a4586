daemon_sources += files(
  'describe.c', 'ending.c', 'history.c', 'merge.c', 'node_pauses.c', 'pauses.c',
  'spells.c', 'tasks.c',
)
