/* What a command line of Python or torchrun runs. A command is words, ended by a null. */
#pragma once

#include <stdbool.h>

/* It turns on the perf map, which Python has since 3.12. */
#define PYTHON_MAP_VARIABLE "PYTHONPERFSUPPORT"
#define PYTHON_MAP_MINOR_MIN 12

/* Whether a program's file has the name of an interpreter. */
bool python_is_interpreter(const char *path);

/* For an interpreter's command, the word that is its script or module; else null. */
char *const *python_script(char *const *command);

/* Whether it is torchrun, however that was started. */
bool python_is_torchrun(char *const *command);

/* For torchrun's command, where that of its workers starts; or null if it names none. */
char *const *python_torchrun_worker(char *const *command);
