libnats = dependency('libnats', version: '>= 3.4', required: get_option('nats'))
summary('Collectors behind NATS', libnats.found(), bool_yn: true)

daemon_sources += files('pieces.c', 'wire.c')
if libnats.found()
  daemon_sources += files('bus.c', 'collect.c', 'handshake.c', 'intake.c', 'lease.c', 'link.c',
                          'setup.c', 'stream.c')
  daemon_dependencies += [jansson, libnats]
else
  daemon_sources += files('absent.c')
endif
