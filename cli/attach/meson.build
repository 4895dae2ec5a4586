attach = declare_dependency(
  link_with: static_library('attach', 'session.c', 'targets.c', dependencies: [launch, daemon]),
  dependencies: [launch, daemon],
)
