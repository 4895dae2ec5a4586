daemon_sources += files('perf.c', 'source.c', 'states.c', 'thieves.c')

libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))
bpf_clang = find_program('clang', native: true, required: get_option('bpf'))
bpftool = find_program('bpftool', '/usr/sbin/bpftool', native: true, required: get_option('bpf'))
has_bpf = libbpf.found() and bpf_clang.found() and bpftool.found()
summary('eBPF scheduler data', has_bpf, bool_yn: true)
if not has_bpf
  daemon_sources += files('bpf_absent.c')
  subdir_done()
endif

# With no target of its own, Clang does not look where Debian keeps asm/types.h.
triplet = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
switches_object = custom_target(
  input: 'switches.bpf.c',
  output: 'switches.bpf.o',
  depend_files: 'event.h',
  command: [bpf_clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra', '-Werror',
            '-I' + meson.project_source_root(),
            '-idirafter', libbpf.get_variable('includedir'), '-idirafter', '/usr/include' / triplet,
            '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
# Linking drops the debugging data that the kernel has no use for.
switches_linked = custom_target(
  input: switches_object,
  output: 'switches.linked.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
daemon_sources += files('bpf.c')
daemon_sources += custom_target(
  input: switches_linked,
  output: 'switches.skeleton.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'switches'],
  capture: true,
)
daemon_dependencies += libbpf
