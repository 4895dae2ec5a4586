timing = declare_dependency(
  link_with: static_library('timing',
    'nesting.c', 'options.c', 'sheet.c', 'summary.c', 'threads_text.c',
    dependencies: util,
  ),
  dependencies: util,
)
