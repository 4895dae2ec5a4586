verb_sources = files(
)
verb_dependencies = [
  util,
]

verbs = declare_dependency(
  link_with: static_library('verbs', verb_sources, dependencies: verb_dependencies),
  dependencies: verb_dependencies,
)

executable('perfd', 'main.c', dependencies: verbs, install: true)
