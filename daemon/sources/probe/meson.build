zydis_option = get_option('zydis').disable_auto_if(host_machine.cpu_family() != 'x86_64')
zydis = cc.find_library('Zydis', required: zydis_option)
has_zydis = (zydis.found() and host_machine.cpu_family() == 'x86_64' and
             cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeInstruction',
                                  required: zydis_option))
summary('--probe', has_bpf, bool_yn: true)
summary('Times from --probe', has_bpf and has_zydis, bool_yn: true)
if not has_bpf
  daemon_sources += files('absent.c')
  subdir_done()
endif

daemon_sources += files('harvest.c', 'plan.c', 'points.c', 'source.c', 'uprobes.c',
                        has_zydis ? 'code.c' : 'code_absent.c')
if has_zydis
  daemon_dependencies += zydis
endif

calls_object = custom_target(input: 'calls.bpf.c', output: 'calls.bpf.o', depend_files: 'layout.h',
                             command: bpf_compile)
calls_linked = custom_target(input: calls_object, output: 'calls.linked.o', command: bpf_link)
daemon_sources += custom_target(input: calls_linked, output: 'calls.skeleton.h',
                                command: [bpf_skeleton, 'calls'], capture: true)
