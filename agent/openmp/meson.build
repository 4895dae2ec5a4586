# Every process of a job loads this, so it may need nothing but an old libc. It is always optimized,
# since a call that it passes on has to be a jump: the runtime names constructs by their callers.
shared_library('perfd-openmp',
  'gomp.c', 'loaded.c', 'ompt.c', 'routes.c', 'sites.c', 'tasks.c', 'team.c', '../dynamic.c',
  c_args: ['-fno-stack-protector', '-fno-lto', '-fno-plt'],
  link_args: ['-Wl,-z,now', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
  install: true,
  install_dir: module_dir,
)
