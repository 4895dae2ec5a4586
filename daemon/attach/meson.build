daemon_sources += files('adopt.c', 'refusal.c')
