util = declare_dependency(
  link_with: static_library('util',
    'array.c', 'error.c', 'file.c', 'kernel.c', 'map.c', 'memory.c', 'mpi.c', 'procfs.c',
    'python.c', 'quantity.c', 'rank.c', 'text.c', 'title.c',
    include_directories: root_include,
  ),
  include_directories: root_include,
)
