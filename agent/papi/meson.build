papi = dependency('papi', required: get_option('papi'), include_type: 'system')
libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h', required: get_option('papi'))

# A weak import would not keep libdl, where that holds dlsym.
papi_libdl = cc.has_function('dlsym') ? [] : '-Wl,--push-state,--no-as-needed,-ldl,--pop-state'

# It gets a namespace of its own in the job, where no sanitizer's runtime is.
if papi.found() and libpfm.found()
  shared_library('papi',
    'catalog.c', 'descriptors.c', 'encoding.c', 'formula.c', 'module.c', 'processor.c',
    name_prefix: '',
    c_args: ['-U_FORTIFY_SOURCE', '-fno-sanitize=all', '-U_FILE_OFFSET_BITS', old_imports],
    link_args: ['-Wl,-z,now', papi_libdl],
    include_directories: root_include,
    dependencies: [papi, libpfm],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none', 'b_coverage=false'],
    install: true,
    install_dir: module_dir,
  )
endif
summary('PAPI', papi.found() and libpfm.found(), section: 'Counters', bool_yn: true)
