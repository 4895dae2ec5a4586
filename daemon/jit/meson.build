daemon_sources += files(
  'advice.c', 'frames.c', 'jit.c', 'label.c', 'map_file.c', 'places.c', 'program.c',
)
