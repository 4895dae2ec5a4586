has_nvtx = cuda_headers.found() and cc.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)

if has_nvtx
  shared_library('nvtx', 'events.c', 'injection.c', 'labels.c',
    name_prefix: '',
    c_args: ['-fno-plt', '-U_FORTIFY_SOURCE'],
    # Other copies of NVTX keep its functions when one of them closes it.
    link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
    include_directories: root_include,
    dependencies: cuda_headers,
    link_with: libperfd,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: module_dir,
    install_rpath: '$ORIGIN/..',
  )
endif
summary('NVTX', has_nvtx, section: 'GPU', bool_yn: true)
