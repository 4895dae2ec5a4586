render = declare_dependency(
  link_with: static_library('render',
    'csv.c', 'grid.c', 'json.c', 'progress.c', 'render.c', 'stack_text.c', 'table.c', 'text.c',
    'words.c',
    dependencies: [util, jansson, libm],
  ),
  dependencies: [util, jansson, libm],
)
