profile = declare_dependency(
  link_with: static_library('profile',
    'clocks.c', 'gpu.c', 'launch.c', 'link.c', 'load.c', 'measures.c', 'profile.c', 'replay.c',
    'roles.c', 'rows.c', 'series.c', 'spells.c', 'timeline.c', 'timers.c', 'track.c', 'tree.c',
    dependencies: store,
  ),
  dependencies: store,
)
