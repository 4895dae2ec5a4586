# Each entry builds test_NAME.c against these dependencies.
unit_tests = {
  'util': [util],
}

foreach name, dependencies : unit_tests
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, dependencies]),
    suite: 'unit',
    timeout: 120,
  )
endforeach
