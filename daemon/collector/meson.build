daemon_sources += files('depot.c', 'log.c', 'names.c', 'placement.c', 'service.c')
if openssl.found()
  daemon_sources += files('credentials.c', 'dialogue.c', 'listener.c', 'worker.c')
endif
