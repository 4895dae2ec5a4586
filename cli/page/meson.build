# Scripts run in this order, and main.js starts the page.
page_assets = files(
  'assets/page.css',
  'assets/figures.css',
  'assets/dom.js',
  'assets/words.js',
  'assets/report.js',
  'assets/table.js',
  'assets/tree.js',
  'assets/flame.js',
  'assets/ranks.js',
  'assets/matrix.js',
  'assets/sections.js',
  'assets/timeline.css',
  'assets/timeline_data.js',
  'assets/timeline_rows.js',
  'assets/timeline_words.js',
  'assets/timeline_raster.js',
  'assets/timeline_painter.js',
  'assets/timeline_input.js',
  'assets/timeline.js',
  'assets/main.js',
)

page_template = custom_target('page-template',
  input: ['assets/page.html', page_assets],
  output: 'template.h',
  command: [find_program('assemble.py'), '@OUTPUT@', '@INPUT@'],
)

page_sources = files(
  'contents.c',
  'encoding.c',
  'page.c',
  'reduction.c',
  'script.c',
  'timeline.c',
  'timeline/chart.c',
  'timeline/describe.c',
  'timeline/fill.c',
  'timeline/labels.c',
  'timeline/lanes.c',
  'timeline/pack.c',
  'timeline/strip.c',
  'timeline/waits.c',
)

page = declare_dependency(
  link_with: static_library('page', page_sources, page_template, dependencies: views),
  dependencies: views,
)
