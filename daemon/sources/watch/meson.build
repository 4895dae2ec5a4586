daemon_sources += files('buffer.c', 'drain.c', 'wakeup.c', 'watch.c')
