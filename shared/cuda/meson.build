libdl = cc.find_library('dl', required: false)

# It also runs inside the job, where no sanitizer's runtime is.
cupti_finder = declare_dependency(
  link_with: static_library('cupti-finder', 'finder.c',
    c_args: '-fno-sanitize=all',
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none', 'b_coverage=false'],
    pic: true,
  ),
  dependencies: libdl,
  include_directories: root_include,
)

# Only headers: whoever needs one of CUDA's libraries opens it at run time.
cuda_headers = dependency('', required: false)
cuda_root = ''
if get_option('cuda').allowed()
  cuda_root = run_command(meson.project_source_root() / 'scripts/find-cuda', get_option('toolkit'),
                          check: false).stdout().strip()
endif
if get_option('cuda').require(cuda_root != '',
    error_message: 'no headers of CUDA 12 or 13 with CUPTI; set -Dtoolkit, or run scripts/setup test').allowed()
  cuda_flags = []
  foreach folder : run_command(meson.project_source_root() / 'scripts/find-cuda', '--includes',
                               cuda_root, check: true).stdout().strip().split('\n')
    cuda_flags += '-idirafter' + folder
  endforeach
  cuda_headers = declare_dependency(compile_args: cuda_flags)
endif
summary('CUDA', cuda_headers.found() ? cuda_root : false, section: 'GPU', bool_yn: true)
