unwind = declare_dependency(
  link_with: static_library('unwind',
    'expression.c', 'rule_table.c', 'step.c', 'unwind.c', host_machine.cpu_family() + '.c',
    dependencies: symbols,
  ),
  dependencies: symbols,
)
