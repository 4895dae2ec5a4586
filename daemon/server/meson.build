daemon_sources += files('answers.c', 'requests.c', 'server.c')
