/* The verbs of perfd. Each takes its own name as argv[0], and returns the exit code. */
#pragma once

#include <stdio.h>

#include "cli/options/options.h"

#define EXIT_USAGE 2

int verb_run(int argc, char **argv);
int verb_attach(int argc, char **argv);
int verb_report(int argc, char **argv);
int verb_top(int argc, char **argv);
int verb_stacks(int argc, char **argv);
int verb_export(int argc, char **argv);
int verb_diff(int argc, char **argv);
int verb_collect(int argc, char **argv);
int verb_send(int argc, char **argv);
int verb_list(int argc, char **argv);
int verb_doctor(int argc, char **argv);

/* Runs a verb that takes options from the one table. `act` fails with -EINVAL for wrong usage. */
int verb_with_options(enum options_verb verb, char **arguments, const char *help,
                      int (*act)(struct options *options, struct error *error));

/* Fails for an unknown name, with the nearest right one and the command that lists them. */
int verb_refuse_name(const char *kind, const struct text_nearest *nearest, const char *see,
                     struct error *error);

/* The exit code for a result: -EINVAL stands for wrong usage. */
int verb_exit_code(int result);
