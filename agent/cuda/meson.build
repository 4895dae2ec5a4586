# It links none of CUDA's libraries, and stays loaded, since CUPTI keeps pointers into it.
if cuda_headers.found()
  shared_library('perfd-cuda',
    'activity.c', 'callers.c', 'calls.c', 'clock.c', 'devices.c', 'flusher.c', 'forks.c',
    'injection.c', 'keep.c', 'layouts.c', 'library.c', 'pool.c', 'redirect.c', 'registry.c',
    'rivals.c', 'sender.c', 'tracing.c', 'window.c', '../dynamic.c', '../objects.c',
    '../../shared/cuda/finder.c',
    c_args: old_imports,
    include_directories: root_include,
    link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', old_libraries],
    dependencies: [cuda_headers, libdl, threads],
    link_with: libperfd,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: module_dir,
    install_rpath: '$ORIGIN/..',
  )
endif
