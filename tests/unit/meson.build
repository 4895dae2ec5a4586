# For workshop.h.
workshop = declare_dependency(compile_args: [
  '-DWORKSHOP_COMPILER="@0@"'.format(' '.join(cc.cmd_array())),
  '-DWORKSHOP_SAMPLES="@0@"'.format(meson.current_source_dir() / 'samples'),
])
optimised = declare_dependency(compile_args: ['-O2', '-fomit-frame-pointer'])
skipping_clock = declare_dependency(link_args: '-Wl,--wrap=clock_gettime')
formula = declare_dependency(sources: files('../../agent/papi/formula.c'))

# Each entry builds test_NAME.c against these dependencies.
unit_tests = {
  'binaries': [symbols, workshop],
  'counters': [util, formula],
  'gpu': [daemon, skipping_clock],
  'listing': [symbols, workshop],
  'names': [symbols, workshop],
  'options': [options],
  'perf_map': [daemon],
  'recorder': [daemon, skipping_clock],
  'recording': [views, small_recording, workshop],
  'ring': [util, threads],
  'spans': [util, perfd_dep],
  'store': [store, workshop],
  'tally': [util, threads, perfd_dep],
  'timeline': [daemon],
  'unwind': [unwind, optimised],
  'unwind_steps': [unwind, workshop],
  'util': [util],
}

foreach name, dependencies : unit_tests
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, dependencies]),
    suite: 'unit',
    timeout: 120,
  )
endforeach
