daemon_sources += files('describe.c', 'ending.c', 'history.c', 'merge.c', 'pauses.c', 'procfs.c', 'spells.c', 'tasks.c')
