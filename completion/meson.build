datadir = get_option('datadir')
bash_folder = datadir / 'bash-completion' / 'completions'

# Each shell's file finds this one as ../../perfd/complete, so that the prefix can be moved.
install_data('complete', install_dir: datadir / 'perfd', install_mode: 'rwxr-xr-x')
install_data('perfd.bash', rename: 'perfd', install_dir: bash_folder)
install_symlink('perfd-run', pointing_to: 'perfd', install_dir: bash_folder)
install_data('perfd.zsh', rename: '_perfd', install_dir: datadir / 'zsh' / 'site-functions')
