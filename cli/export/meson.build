export = declare_dependency(
  link_with: static_library('export', 'export.c', 'gptl.c', dependencies: [views, timing]),
  dependencies: [views, timing],
)
