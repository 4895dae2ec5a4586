/* The verbs of perfd. Each takes its own name as argv[0], and returns the exit code. */
#pragma once

#include <stdio.h>

#include "shared/util/error.h"

#define EXIT_USAGE 2

int verb_run(int argc, char **argv);
int verb_attach(int argc, char **argv);
int verb_report(int argc, char **argv);
int verb_top(int argc, char **argv);
int verb_stacks(int argc, char **argv);
int verb_list(int argc, char **argv);
int verb_doctor(int argc, char **argv);

/* Returns the name of the newest recording in the working folder, allocated, or null. */
char *report_find_newest(void);

/* Prints the few lines with which perfd-run ends, from the recording's totals alone. */
int report_brief(const char *recording, FILE *stream, struct error *error);
