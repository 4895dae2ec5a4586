daemon_sources += files('buffer.c', 'drain.c', 'watch.c')
