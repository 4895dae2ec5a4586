# Each entry builds fuzz_NAME.c against these dependencies. seeds/NAME, if it exists, holds inputs
# to start from. `meson test --suite fuzz` makes a short run that is the same every time.
fuzzers = {
  'collector': [daemon],
  'config': [options],
  'listing': [symbols],
  'nats': [daemon],
  'perf_map': [daemon],
  'recording': [views, small_recording],
  'segment': [daemon],
  'unwind': [unwind],
}

foreach name, dependencies : fuzzers
  if name == 'collector' and not openssl.found()
    continue
  endif
  seeds = meson.current_source_dir() / 'seeds' / name
  fuzzer = executable('fuzz_' + name, 'fuzz_' + name + '.c',
    dependencies: dependencies,
    link_args: '-fsanitize=fuzzer',
  )
  # Each input of the segment's starts a daemon's threads.
  runs = name == 'segment' ? '5000' : '20000'
  test('fuzz_' + name, files('run'), args: [fuzzer, seeds, runs], suite: 'fuzz', timeout: 300)
endforeach
