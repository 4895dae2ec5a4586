subdir('symbols')
subdir('unwind')
