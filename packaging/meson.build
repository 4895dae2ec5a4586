module_dir = get_option('datadir') / 'modulefiles/perfd'
prefix_from_module = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / module_dir, get_option('prefix'),
  check: true,
).stdout().strip()

configure_file(
  input: 'modulefile.in',
  output: meson.project_version(),
  configuration: {
    'VERSION': meson.project_version(),
    'PREFIX_FROM_HERE': prefix_from_module,
    'BINDIR': get_option('bindir'),
    'LIBDIR': get_option('libdir'),
    'MANDIR': get_option('mandir'),
  },
  install_dir: module_dir,
)
