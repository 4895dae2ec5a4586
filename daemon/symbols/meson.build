# libelf needs zlib too; here it gives the checksum of a debug link.
symbols_dependencies = [util, threads, libelf, libdw, libiberty, dependency('zlib')]

symbols = declare_dependency(
  link_with: static_library('symbols',
    'address_space.c', 'binary.c', 'catalog.c', 'debug_file.c', 'declaration.c', 'demangle.c',
    'elf_file.c', 'exports.c', 'extents.c', 'fortran.c', 'lines.c', 'listed_code.c', 'listing.c',
    'machine.c', 'namer.c', 'origins.c', 'plt.c', 'spans.c', 'symbol_files.c', 'symbol_table.c',
    dependencies: symbols_dependencies,
  ),
  dependencies: symbols_dependencies,
)
