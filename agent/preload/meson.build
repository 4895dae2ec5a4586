# Keeps the loader quiet when a job runs a 32-bit program: see populate.
stand_in_args = ['-m32', '-nostdlib', '-shared']

if host_machine.cpu_family() == 'x86_64' and cc.links('', args: stand_in_args, name: '32-bit stand-in')
  populate = find_program('populate')
  stand_in = custom_target('stand-in',
    output: 'stand-in.so',
    command: [cc.cmd_array(), stand_in_args, '-Wl,-z,noexecstack', '-x', 'c', '/dev/null',
              '-o', '@OUTPUT@'],
    install: true,
    install_dir: get_option('libdir') / 'perfd/preload',
  )
  custom_target('preload-links',
    output: 'x86_64',
    command: [populate, '@OUTDIR@'],
    depends: stand_in,
    build_by_default: true,
  )
  meson.add_install_script(populate, '--installed', get_option('libdir') / 'perfd/preload')
endif
