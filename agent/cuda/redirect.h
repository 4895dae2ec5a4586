/*
 * Leads the calls of a library's functions to others. It changes the library's symbol table, which
 * serves dlsym and whatever is bound later, and the imports that are bound already. It changes no
 * code, and so misses an address that was looked up and kept before.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct redirection {
    const char *name;
    void *replacement;
    void *original; /* Set before the first call is led away; null if the library lacks it. */
};

/* Returns false if one of the library's functions could not be redirected. */
bool redirect(void *library, struct redirection *redirections, size_t count);
