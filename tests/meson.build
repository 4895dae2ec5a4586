# For unit/small_recording.h.
small_recording_message = custom_target('small_recording.pb',
  input: 'unit/samples/small_recording.txtpb',
  output: 'small_recording.pb',
  command: [find_program('protoc-c'), '--encode=perfd.v1.Recording',
            '--proto_path=' + meson.project_source_root() / 'proto', 'perfd.proto'],
  depend_files: '../proto/perfd.proto',
  feed: true,
  capture: true,
)
small_recording = declare_dependency(
  sources: small_recording_message,
  compile_args: '-DSMALL_RECORDING="@0@"'.format(small_recording_message.full_path()),
)

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('unit')
endif
if get_option('fuzzers')
  subdir('fuzz')
endif
