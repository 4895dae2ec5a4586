daemon_sources += files('perf.c', 'source.c', 'states.c', 'thieves.c')

summary('eBPF scheduler data', has_bpf, bool_yn: true)
if not has_bpf
  daemon_sources += files('bpf_absent.c')
  subdir_done()
endif

switches_object = custom_target(input: 'switches.bpf.c', output: 'switches.bpf.o',
                                depend_files: 'event.h', command: bpf_compile)
switches_linked = custom_target(input: switches_object, output: 'switches.linked.o',
                                command: bpf_link)
daemon_sources += files('bpf.c')
daemon_sources += custom_target(input: switches_linked, output: 'switches.skeleton.h',
                                command: [bpf_skeleton, 'switches'], capture: true)
