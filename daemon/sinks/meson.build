daemon_sources += files('courier.c', 'file.c', 'link.c', 'remote.c', 'spool.c')
if openssl.found()
  daemon_sources += files('collector_link.c')
endif
