ncursesw = dependency('ncursesw', required: get_option('ncurses'))
summary('Live screen of perfd top', ncursesw.found(), bool_yn: true)

top_dependencies = [attach, views, ncursesw]
top = declare_dependency(
  link_with: static_library('top',
    'board.c', 'display.c', 'follower.c', 'keys.c', 'recent.c', 'request.c', 'status.c', 'tap.c',
    'tasks.c', ncursesw.found() ? 'terminal.c' : 'terminal_absent.c',
    dependencies: top_dependencies,
  ),
  dependencies: top_dependencies,
)
