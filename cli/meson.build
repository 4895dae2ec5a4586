subdir('options')
subdir('launch')
subdir('profile')
subdir('render')
subdir('views')

verb_sources = files(
  'verbs/doctor.c',
  'verbs/list.c',
  'verbs/report.c',
  'verbs/report_options.c',
  'verbs/run.c',
)
verb_dependencies = [
  launch,
  get_variable('daemon', []),
  util,
  views,
]

verbs = declare_dependency(
  link_with: static_library('verbs', verb_sources, dependencies: verb_dependencies),
  dependencies: verb_dependencies,
)

if is_variable('daemon')
  executable('perfd', 'main.c', dependencies: verbs, install: true)
  executable('perfd-run', 'run_main.c', dependencies: verbs, install: true)
else
  executable('perfd', 'main.c', dependencies: verbs, install: true,
    link_args: '-Wl,--defsym=daemon_run=0,--defsym=daemon_probe_sampling=0')
endif
