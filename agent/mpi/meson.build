mpi_generated = custom_target('mpi-calls',
  input: [
    'calls/world.table', 'calls/messages.table', 'calls/collectives.table',
    'calls/communicators.table', 'calls/windows.table', 'calls/files.table',
  ],
  output: ['call_list.h', 'wrappers.c'],
  command: [
    find_program('python3'), files('../../scripts/generate-mpi'), '@OUTPUT@', '@INPUT@',
  ],
)

mpi_thin_sources = files('thin/ask.S', '../dynamic.c', '../objects.c', 'thin/provider.c',
                         'thin/rebind.c')

# Every process of a job loads this, so it may need nothing but an old libc. On aarch64 the stack
# protector would add the loader to that.
mpi_thin_layer = shared_library('perfd-mpi',
  'thin/jumps.S', 'thin/route.c', mpi_thin_sources, mpi_generated[0],
  c_args: ['-fno-stack-protector', '-fno-lto'],
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true,
  install_dir: module_dir,
)

if host_machine.cpu_family() == 'x86_64'
  shared_library('perfd-inject',
    'thin/detours.S', 'thin/injected.c', mpi_thin_sources, mpi_generated[0],
    c_args: '-fno-lto',
    include_directories: root_include,
    link_with: libperfd,
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none', 'b_coverage=false'],
    install: true,
    install_dir: module_dir,
    install_rpath: '$ORIGIN/..',
  )
endif

mpi_wrapper_sources = files(
  'wrappers/await.c', 'wrappers/batch.c', 'wrappers/call.c', 'wrappers/collective.c',
  'wrappers/communicator.c', 'wrappers/group.c', 'wrappers/handles.c', 'wrappers/library.c',
  'wrappers/message.c', 'wrappers/neighbours.c', 'wrappers/order.c', 'wrappers/request.c',
  'wrappers/type.c', 'wrappers/world.c',
)

# A module takes only the header of its MPI: the job brings the library.
foreach family, package : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  mpi = dependency(package, required: get_option(family), include_type: 'system')
  if mpi.found()
    shared_library('mpi-' + family, mpi_wrapper_sources, mpi_generated,
      name_prefix: '',
      c_args: '-fno-plt',
      include_directories: root_include,
      dependencies: [
        mpi.partial_dependency(compile_args: true, includes: true),
        threads,
        cc.find_library('dl', required: false),
      ],
      link_with: libperfd,
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: module_dir,
      install_rpath: '$ORIGIN/..',
    )
  endif
  summary(family, mpi.found(), section: 'MPI wrappers', bool_yn: true)
endforeach
