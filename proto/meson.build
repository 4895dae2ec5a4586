protoc_command = [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
                  '@INPUT@']

foreach variable, name : {'proto': 'perfd', 'collector_proto': 'collector'}
  generated = custom_target(name + '.pb-c',
    input: name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: protoc_command,
  )
  set_variable(variable, declare_dependency(
    link_with: static_library(variable, generated, dependencies: protobuf_c),
    sources: generated[1],
    include_directories: root_include,
    dependencies: protobuf_c,
  ))
  install_data(name + '.proto', install_dir: get_option('datadir') / 'perfd')
endforeach
