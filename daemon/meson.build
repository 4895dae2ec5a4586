subdir('symbols')
subdir('unwind')

daemon_sources = files('daemon.c', 'recorder.c', 'snapshots.c')
daemon_dependencies = [dependency('dl'), libevent, libm, store, threads, unwind, util]
subdir('net')
subdir('attach')
subdir('collector')
subdir('jit')
subdir('job')
subdir('nats')
subdir('record')
subdir('server')
subdir('sinks')
subdir('sources')

daemon = declare_dependency(
  link_with: static_library('daemon', daemon_sources, dependencies: daemon_dependencies),
  dependencies: daemon_dependencies,
)

client = declare_dependency(link_with: static_library('client', 'client.c', dependencies: daemon))
