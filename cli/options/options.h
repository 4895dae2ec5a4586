/* The recording options, gathered from flags, the environment and a config file. */
#pragma once

#include <stdio.h>

#include "daemon/collector/collector.h"
#include "daemon/options.h"
#include "shared/util/error.h"

#define REQUIRED_COUNTERS (1U << SOURCE_COUNT)

/* Whose options they are. */
enum options_verb {
    OPTIONS_OF_RUN,
    OPTIONS_OF_ATTACH, /* It has some more and some fewer, which may follow its operands. */
    OPTIONS_OF_STACKS, /* The same, but the environment is not read. */
    OPTIONS_OF_SEND,
    OPTIONS_OF_COLLECT,
};

struct options {
    /* All but what depends on the launch: key, folder, socket, start, world size and window. */
    struct daemon_options daemon;
    struct collector_options collector;

    char *output; /* As typed, or null for the default. */
    bool output_is_flag;
    bool force;
    bool quiet;
    uint32_t required_sources; /* It may also have REQUIRED_COUNTERS. */
    text_list names;           /* Of the processes to attach to, like the next. */
    char *slurm_job;
    uint64_t delay_ns;
    uint64_t duration_ns; /* 0 for no end. */
    char *packed;         /* All of them, for other nodes: see forward.h. */

    enum options_request {
        OPTIONS_RECORD,
        OPTIONS_HELP,
        OPTIONS_VERSION,
    } request;
    char **operands; /* What follows the options in argv. */
};

/* `arguments` ends with a null and lacks the program's name. Finish the options even on failure. */
int options_parse(struct options *options, enum options_verb verb, char **arguments,
                  struct error *error);
void options_finish(struct options *options);

/* Starts the clock that --delay and --duration count from. */
void options_set_start(struct options *options, uint64_t start_ns);

/* Whether it is --help or -h. */
bool options_word_is_help(const char *word);
void options_print_help(FILE *stream, enum options_verb verb);
