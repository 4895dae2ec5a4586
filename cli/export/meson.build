subdir('otf2')

export_sources = files('export.c', 'folded.c', 'gptl.c', 'pprof.c', 'samples.c', 'wire.c')
export_sources += files(
  'perfetto/counters.c',
  'perfetto/messages.c',
  'perfetto/packets.c',
  'perfetto/perfetto.c',
  'perfetto/tracks.c',
)
export_dependencies = [otf2, timing, views, zlib]

export = declare_dependency(
  link_with: static_library('export', export_sources, dependencies: export_dependencies),
  dependencies: export_dependencies,
)
