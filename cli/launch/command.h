/* What can be told about the job's command before it runs. */
#pragma once

#include "shared/util/error.h"
#include "shared/util/text.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Fails where execvp would, as far as that can be foreseen. */
int command_check(const char *name, struct error *error);

/* Returns the real path of the file that execvp would run, or null. */
char *command_resolve(const char *name);

/* Appends the words that follow "#!", if the file that command_resolve() found is a script. */
void command_read_interpreter(const char *path, text_list *words);

/* Words the errno of a failed exec, and returns its negative. */
int command_explain(const char *name, int code, struct error *error);

/* Returns where the program stands behind any launchers and wrappers, or else the command. */
char *const *command_behind_wrappers(char *const *command);

/* Returns the name of the program behind any launchers and wrappers, fit to start a file's name. */
char *command_program(char *const *command);

/* Returns the command as it would be typed to a shell. */
char *command_quote(char *const *command);
