options = declare_dependency(
  link_with: static_library('options',
    'config.c', 'help.c', 'network.c', 'options.c', 'pattern.c', 'resolve.c', 'table.c',
    'forward.c',
    dependencies: net,
  ),
  dependencies: net,
)
