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
)

page = declare_dependency(
  link_with: static_library('page', page_sources, page_template, dependencies: views),
  dependencies: views,
)
