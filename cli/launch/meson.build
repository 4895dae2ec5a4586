# Relative, so that an installed prefix can be moved.
libdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

launch_sources = files(
  'child.c', 'command.c', 'counters.c', 'cuda.c', 'facts.c', 'folder.c', 'fork_agent.c',
  'gpu_counters.c', 'hydra.c', 'inquiry.c', 'job.c', 'launcher.c', 'libraries.c', 'nvtx.c',
  'python_map.c', 'relay.c', 'slurm.c', 'sources.c', 'syntax.c', 'witness.c',
)
launch_dependencies = [cc.find_library('dl', required: false), client, cupti_finder, options, store]

launch = declare_dependency(
  link_with: static_library('launch', launch_sources,
    c_args: '-DLIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
    dependencies: launch_dependencies,
  ),
  dependencies: launch_dependencies,
)
