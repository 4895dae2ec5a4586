agent_include = include_directories('include')

# GCC would pair the hot path's stores through vector registers, which takes longer.
no_vector_stores = cc.get_supported_arguments('-fno-tree-slp-vectorize')

# Padding before the targets of jumps, stubs for calls that are bound at once, and unwinding rules
# for the rare half of a function only take room.
no_padding = cc.get_supported_arguments('-falign-jumps=1', '-falign-loops=1', '-fno-plt',
                                        '-fno-reorder-blocks-and-partition')

agent_core = static_library('agent-core',
  'api.c', 'calls.c', 'gpu.c', 'hooks.c', 'module.c', 'names.c', 'paths.c', 'polls.c', 'ranges.c',
  'readings.c', 'spans.c', 'stack.c', 'sums.c', 'timeline.c', 'timers.c',
  c_args: no_vector_stores + no_padding,
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

# Every process maps the core, so what runs rarely is compiled for size.
agent_rare = static_library('agent-rare',
  'allocations.c', 'budget.c', 'fortran.c', 'functions.c', 'handover.c', 'meters.c', 'process.c',
  'segment.c', 'settings.c', 'system.c', 'teams.c', 'thread.c',
  c_args: no_padding + (get_option('optimization') in ['2', '3'] ? ['-Os'] : []),
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

libperfd = shared_library('perfd',
  link_whole: [agent_core, agent_rare],
  soversion: 0,
  # Lazy binding would run the loader inside signal handlers, and threads call back as they end.
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
              '-Wl,--version-script=' + meson.current_source_dir() / 'libperfd.map'],
  link_depends: 'libperfd.map',
  install: true,
)

perfd_dep = declare_dependency(link_with: libperfd, include_directories: agent_include)

install_headers('include/perfd.h', 'include/perfd_plugin.h', 'include/perfd.f90')

# The module has no code, so it needs no more of a compiler than its own file.
gfortran = find_program('gfortran', required: get_option('fortran'))
if gfortran.found()
  fortran_module = custom_target('perfd.mod',
    input: 'include/perfd.f90',
    output: 'perfd.mod',
    command: ['sh', '-c', '"$1" -fsyntax-only -std=f2008 -Wall -J "$2" "$3" && touch "$4"', 'sh',
              gfortran, '@OUTDIR@', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: get_option('includedir'),
  )
endif
summary('perfd.mod, for gfortran', gfortran.found(), section: 'Fortran', bool_yn: true)

import('pkgconfig').generate(libperfd,
  name: 'perfd',
  description: 'Regions, counters and marks for the perfd profiler',
  libraries: '-Wl,-rpath,${libdir}',
)

# For modules that load under an older glibc: see old_imports.h.
old_imports = ['-include', meson.current_source_dir() / 'old_imports.h']
old_libraries = '-Wl,--push-state,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--pop-state'
module_dir = get_option('libdir') / 'perfd'

subdir('mpi')
subdir('cuda')
subdir('heap')
subdir('nvtx')
subdir('openmp')
subdir('papi')
subdir('gptl')
subdir('io')
subdir('probe')
subdir('preload')
