render_sources = files(
  'csv.c',
  'grid.c',
  'json.c',
  'lookalikes.c',
  'progress.c',
  'render.c',
  'stack_text.c',
  'table.c',
  'text.c',
  'words.c',
)

render = declare_dependency(
  link_with: static_library('render', render_sources, dependencies: [util, jansson, libm]),
  dependencies: [util, jansson, libm],
)
