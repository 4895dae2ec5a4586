subdir('symbols')
subdir('unwind')

client = declare_dependency(link_with: static_library('client', 'client.c', dependencies: util))
