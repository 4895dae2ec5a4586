daemon_sources += files('file.c')
