proto_sources = custom_target('perfd.pb-c',
  input: 'perfd.proto',
  output: ['perfd.pb-c.c', 'perfd.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
            '@INPUT@'],
)

proto = declare_dependency(
  link_with: static_library('proto', proto_sources, dependencies: protobuf_c),
  sources: proto_sources[1],
  include_directories: root_include,
  dependencies: protobuf_c,
)

install_data('perfd.proto', install_dir: get_option('datadir') / 'perfd')
