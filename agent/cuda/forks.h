/*
 * Keeps a fork from falling into a walk of the loader's objects, as the unwinder may make too. The
 * child would inherit the loader's lock, held by a thread that it lacks, and hang in dlopen.
 */
#pragma once

#include <stdbool.h>

void forks_watch(void);

/* Returns false if a fork is under way, and then there must be no walk. It never waits. */
bool forks_hold_off(void);
void forks_allow(void);
