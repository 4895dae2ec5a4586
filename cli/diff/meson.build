diff = declare_dependency(
  link_with: static_library('diff', 'change.c', 'differences.c', 'document.c', 'findings.c',
    'fitness.c', 'gate.c', 'run.c', 'wall.c', dependencies: views),
  dependencies: views,
)
