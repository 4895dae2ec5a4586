subdir('options')
subdir('launch')
subdir('attach')
subdir('profile')
subdir('analysis')
subdir('render')
subdir('views')
subdir('page')
subdir('top')
subdir('export')
subdir('diff')

verb_sources = files(
  'verbs/attach.c',
  'verbs/brief.c',
  'verbs/collect.c',
  'verbs/diff.c',
  'verbs/doctor.c',
  'verbs/export.c',
  'verbs/flags.c',
  'verbs/list.c',
  'verbs/newest.c',
  'verbs/report.c',
  'verbs/report_options.c',
  'verbs/run.c',
  'verbs/send.c',
  'verbs/stacks.c',
  'verbs/top.c',
  'verbs/verbs.c',
)
verb_dependencies = [
  attach,
  launch,
  daemon,
  diff,
  export,
  page,
  top,
  util,
  views,
]

verbs = declare_dependency(
  link_with: static_library('verbs', verb_sources, dependencies: verb_dependencies),
  dependencies: verb_dependencies,
)

executable('perfd', 'main.c', dependencies: verbs, install: true)
executable('perfd-run', 'run_main.c', dependencies: verbs, install: true)
