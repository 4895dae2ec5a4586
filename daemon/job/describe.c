/* Reads a process's command line, and its rank from its environment. */
#include "daemon/job/describe.h"

#include <string.h>

#include "daemon/recorder.h"
#include "shared/util/python.h"
#include "shared/util/rank.h"

#define TELLING_WORDS_MAX 16

struct environment {
    char *entries;
    size_t size;
};

static const char *look_up(void *context, const char *name)
{
    const struct environment *environment = context;

    for (size_t at = 0; at < environment->size; at += strlen(environment->entries + at) + 1) {
        const char *rest = text_after(environment->entries + at, name);

        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

char *describe_variable(const struct process *process, const char *name)
{
    struct environment environment = {0};

    environment.entries = procfs_read(process->pid, 0, "environ", &environment.size);

    const char *found = look_up(&environment, name);
    char *value = found ? text_copy(found) : NULL;
    free(environment.entries);
    return value;
}

void describe_rank(struct process *process, int32_t rank, uint32_t world_size)
{
    Perfd__V1__Node *node = process->recorder->node;

    if (process->row->rank != rank)
        ledger_touch(process->row);
    process->row->rank = rank;
    node->world_size = MAX(node->world_size, world_size);
}

static void read_rank(struct process *process)
{
    struct environment environment = {0};

    environment.entries = procfs_read(process->pid, 0, "environ", &environment.size);

    struct rank_place place = rank_from_environment(look_up, &environment);
    struct rank_place outside = rank_from_environment(NULL, NULL);
    /* A whole job may itself be the one task of an outer launcher. That makes none of it a rank. */
    bool is_outer = !process->recorder->options->world_size &&
                    !process->recorder->node->attached_ns && place.rank == outside.rank &&
                    place.world_size == outside.world_size && place.world_size == 1;
    if (place.rank >= 0 && !is_outer)
        describe_rank(process, place.rank, place.world_size);
    free(environment.entries);
}

/* `command` is `size` bytes of words, and a null byte. */
static bool is_torchrun(char *command, size_t size)
{
    char *words[TELLING_WORDS_MAX + 1] = {0};

    for (size_t at = 0, count = 0; at < size && count < TELLING_WORDS_MAX; count++) {
        words[count] = command + at;
        at += strlen(command + at) + 1;
    }
    return python_is_torchrun(words);
}

void describe_process(struct process *process)
{
    size_t size = 0;
    char *command = process->has_lost_pid ? NULL : procfs_read(process->pid, 0, "cmdline", &size);

    if (size > 0) {
        /* Under srun or in a pod, torchrun has the number of its node, which is also a worker's. */
        if (is_torchrun(command, size))
            describe_rank(process, -1, 0);
        else if (!process->rank_is_from_mpi)
            read_rank(process);
        for (size_t i = 0; i + 1 < size; i++) {
            if (!command[i])
                command[i] = ' ';
        }
        ledger_set_text(process->row, &process->row->command, command);
    }
    process->undescribed = size == 0 && !process->end_noticed_ns;
    free(command);
}
