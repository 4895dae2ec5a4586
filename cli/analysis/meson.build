analysis = declare_dependency(
  link_with: static_library('analysis',
    'analysis.c', 'blame.c', 'burst.c', 'critical.c', 'efficiency.c', 'feed.c', 'hindrance.c', 'history.c',
    'laggards.c', 'matching.c', 'numbering.c', 'places.c', 'standstill.c', 'walker.c',
    dependencies: profile,
  ),
  dependencies: profile,
)
