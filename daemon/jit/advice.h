/* Tells the user what would give a program's code its names and callers. */
#pragma once

#include "daemon/jit/program.h"

void jit_advise(struct recorder *recorder, const struct jit_program *program);

/* Says what the map costs that perfd-run turned on, since no estimate of perfd's cost covers it. */
void jit_own_up_to_python_map(struct recorder *recorder);
