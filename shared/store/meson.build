store = declare_dependency(
  link_with: static_library('store', 'frame.c', 'identity.c', 'reader.c',
    dependencies: [proto, util, zstd],
  ),
  dependencies: [proto, util, zstd],
)
