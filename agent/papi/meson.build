papi = dependency('papi', required: get_option('papi'), include_type: 'system')
libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h', required: get_option('papi'))

# It gets a namespace of its own in the job, where no sanitizer's runtime is.
if papi.found() and libpfm.found()
  shared_library('papi',
    'catalog.c', 'descriptors.c', 'encoding.c', 'formula.c', 'module.c', 'processor.c',
    name_prefix: '',
    c_args: ['-U_FORTIFY_SOURCE', '-fno-sanitize=all'],
    link_args: '-Wl,-z,now',
    include_directories: root_include,
    dependencies: [papi, libpfm, cc.find_library('dl', required: false)],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none', 'b_coverage=false'],
    install: true,
    install_dir: get_option('libdir') / 'perfd',
  )
endif
summary('PAPI', papi.found() and libpfm.found(), section: 'Counters', bool_yn: true)
