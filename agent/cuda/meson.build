# It links none of CUDA's libraries, and stays loaded, since CUPTI keeps pointers into it.
if cuda_headers.found()
  shared_library('perfd-cuda',
    'activity.c', 'callers.c', 'calls.c', 'clock.c', 'devices.c', 'flusher.c', 'injection.c',
    'keep.c', 'layouts.c', 'library.c', 'pool.c', 'redirect.c', 'rivals.c', 'sender.c',
    'tracing.c', 'window.c', '../mpi/thin/objects.c',
    link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
    dependencies: [cuda_headers, cupti_finder, threads],
    link_with: libperfd,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: get_option('libdir') / 'perfd',
    install_rpath: '$ORIGIN/..',
  )
endif
