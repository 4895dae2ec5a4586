options = declare_dependency(
  link_with: static_library('options',
    'config.c', 'forward.c', 'help.c', 'instruments.c', 'network.c', 'options.c', 'pattern.c',
    'recording.c', 'resolve.c', 'table.c', 'values.c',
    dependencies: net,
  ),
  dependencies: net,
)
