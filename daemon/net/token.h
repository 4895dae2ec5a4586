/* Tokens. No error repeats one. */
#pragma once

#include "shared/util/error.h"

/* It must fit a line of a config file, between quotes. */
int token_check(const char *token, struct error *error);

/* The file holds it alone, and may have blanks around it. The result is allocated. */
int token_read(const char *path, char **token, struct error *error);
