profile_sources = files(
  'clocks.c',
  'gpu.c',
  'launch.c',
  'link.c',
  'link_code.c',
  'link_tasks.c',
  'load.c',
  'measures.c',
  'profile.c',
  'replay.c',
  'roles.c',
  'rows.c',
  'series.c',
  'spells.c',
  'text_pool.c',
  'timeline.c',
  'timers.c',
  'track.c',
  'tree.c',
)

profile = declare_dependency(
  link_with: static_library('profile', profile_sources, dependencies: store),
  dependencies: store,
)
