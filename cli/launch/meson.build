# Relative, so that an installed prefix can be moved.
libdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

launch = declare_dependency(
  link_with: static_library('launch',
    'child.c', 'command.c', 'counters.c', 'facts.c', 'folder.c', 'job.c', 'launcher.c', 'libraries.c',
    'cuda.c', 'gpu_counters.c', 'nvtx.c', 'witness.c',
    'python_map.c',
    'fork_agent.c', 'hydra.c', 'relay.c', 'slurm.c', 'syntax.c',
    c_args: '-DLIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
    dependencies: [cc.find_library('dl', required: false), client, cupti_finder, options, store],
  ),
  dependencies: [cc.find_library('dl', required: false), client, cupti_finder, options, store],
)
