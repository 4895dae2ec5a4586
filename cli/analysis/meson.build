analysis = declare_dependency(
  link_with: static_library('analysis',
    'alignment.c', 'analysis.c', 'blame.c', 'burst.c', 'corridor.c', 'critical.c', 'crossings.c',
    'efficiency.c', 'feed.c', 'hindrance.c', 'history.c', 'laggards.c', 'links.c',
    'matching.c', 'numbering.c', 'places.c', 'standstill.c', 'walker.c',
    dependencies: profile,
  ),
  dependencies: profile,
)
