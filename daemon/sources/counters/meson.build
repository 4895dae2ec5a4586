daemon_sources += files('reading.c', 'source.c', 'totals.c')
