shared_library('perfd-probe', 'hold.c',
  link_args: ['-Wl,-z,now', '-Wl,-z,initfirst'],
  # It runs before a sanitizer has set itself up.
  override_options: ['b_sanitize=none'],
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: module_dir,
)
