# The three steps from a BPF program's source to the header that loads it.
libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))
bpf_clang = find_program('clang', native: true, required: get_option('bpf'))
bpftool = find_program('bpftool', '/usr/sbin/bpftool', native: true, required: get_option('bpf'))
has_bpf = libbpf.found() and bpf_clang.found() and bpftool.found()
if not has_bpf
  subdir_done()
endif

# With no target of its own, Clang does not look where Debian keeps asm/types.h.
triplet = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
bpf_compile = [bpf_clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra', '-Werror',
               '-I' + meson.project_source_root(),
               '-idirafter', libbpf.get_variable('includedir'),
               '-idirafter', '/usr/include' / triplet, '-c', '@INPUT@', '-o', '@OUTPUT@']
# Linking drops the debugging data that the kernel has no use for.
bpf_link = [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@']
bpf_skeleton = [bpftool, 'gen', 'skeleton', '@INPUT@', 'name']
daemon_dependencies += libbpf
