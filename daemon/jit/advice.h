/* Tells the user what would give a program's code its names and callers. */
#pragma once

#include "daemon/jit/program.h"

void jit_advise(struct recorder *recorder, const struct jit_program *program);
