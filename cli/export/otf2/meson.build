libotf2 = dependency('otf2', version: '>= 3.0', required: get_option('otf2'))
summary('perfd export --format otf2', libotf2.found(), bool_yn: true)

otf2_sources = files('absent.c')
if libotf2.found()
  otf2_sources = files(
    'archive.c', 'communicators.c', 'definitions.c', 'folder.c', 'gather.c', 'holes.c',
    'location.c', 'mpi.c', 'regions.c', 'rma.c', 'spool.c', 'survey.c', 'trace.c',
  )
endif

# perfd-run links nothing of this, and so does not load the library.
otf2 = declare_dependency(
  link_with: static_library('otf2', 'entry.c', otf2_sources, dependencies: [views, libotf2]),
  dependencies: libotf2,
)
