project('perfd', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized',
                    'pkgconfig.relocatable=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPERFD_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes',
  language: 'c',
)
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Every include is spelled from the project's root, so that it shows its layer.
root_include = include_directories('.')

threads = dependency('threads')
libm = cc.find_library('m')
protobuf_c = dependency('libprotobuf-c', version: '>= 1.3')
zstd = dependency('libzstd', version: '>= 1.4')
zlib = dependency('zlib', version: '>= 1.2.9')
libelf = dependency('libelf')
libdw = dependency('libdw')
libiberty = cc.find_library('iberty')
libevent = dependency('libevent_core', version: '>= 2.1')
jansson = dependency('jansson')

subdir('proto')
subdir('shared')
subdir('agent')
subdir('daemon')
subdir('cli')
subdir('man')
subdir('completion')
subdir('packaging')
if get_option('tests').allowed()
  subdir('tests')
endif
