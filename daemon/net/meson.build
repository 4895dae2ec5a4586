openssl = dependency('openssl', version: '>= 1.1.1', required: get_option('tls'))
summary('Collector, over TLS', openssl.found(), bool_yn: true)

# The options need these, and nothing else of the daemon.
net = declare_dependency(
  link_with: static_library('net', 'address.c', 'options.c', 'token.c', dependencies: util),
  dependencies: util,
)
daemon_dependencies += net

if openssl.found()
  daemon_sources += files('tls.c')
  daemon_dependencies += [collector_proto, openssl]
else
  daemon_sources += files('tls_absent.c')
endif
