libgptl = shared_library('gptl',
  'calls.c', 'clock.c', 'events.c', 'files.c', 'fortran.c', 'hot.c', 'memory.c', 'mpi.c',
  'queries.c', 'state.c', 'table.c', 'threads.c',
  c_args: ['-fno-plt', no_vector_stores, old_imports],
  dependencies: [timing, threads],
  link_with: libperfd,
  gnu_symbol_visibility: 'hidden',
  soversion: 0,
  # Threads call back as they end.
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions', '-Wl,--gc-sections',
              old_libraries, '-Wl,--version-script=' + meson.current_source_dir() / 'libgptl.map'],
  link_depends: 'libgptl.map',
  install: true,
  install_rpath: '$ORIGIN',
)

install_headers('include/gptl.h', 'include/gptl.inc')

import('pkgconfig').generate(
  name: 'perfd-gptl',
  description: 'GPTL timers, kept by the perfd profiler',
  libraries: ['-L${libdir}', '-lgptl', '-Wl,-rpath,${libdir}'],
)
