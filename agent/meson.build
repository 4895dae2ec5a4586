agent_include = include_directories('include')

agent_core = static_library('agent-core',
  'api.c', 'budget.c', 'calls.c', 'functions.c', 'gpu.c', 'hooks.c', 'meters.c', 'module.c',
  'names.c', 'paths.c', 'polls.c', 'process.c', 'readings.c', 'ranges.c', 'segment.c', 'spans.c',
  'stack.c', 'sums.c', 'system.c', 'thread.c', 'timeline.c',
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

libperfd = shared_library('perfd',
  link_whole: agent_core,
  soversion: 0,
  # Lazy binding would run the loader inside signal handlers, and threads call back as they end.
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete',
              '-Wl,--version-script=' + meson.current_source_dir() / 'libperfd.map'],
  link_depends: 'libperfd.map',
  install: true,
)

perfd_dep = declare_dependency(link_with: libperfd, include_directories: agent_include)

install_headers('include/perfd.h', 'include/perfd_plugin.h')

import('pkgconfig').generate(libperfd,
  name: 'perfd',
  description: 'Regions, counters and marks for the perfd profiler',
  libraries: '-Wl,-rpath,${libdir}',
)

subdir('mpi')
subdir('cuda')
subdir('nvtx')
subdir('papi')
subdir('preload')
