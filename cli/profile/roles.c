/* Tells which processes do a job's work, and which of them made it fail. */
#include "cli/profile/roles.h"

#include <string.h>

#include "shared/util/memory.h"

/* Processes that one signal kills are seen to end in any order, but within this time. */
#define SAME_MOMENT_NS (50 * NS_PER_MS)

static bool is_wrapper(const struct process *process)
{
    static const char *const wrappers[] = {
        "perfd-run", "perfd",   "sh",         "bash",     "dash",    "zsh",    "ksh",
        "csh",       "tcsh",    "env",        "time",     "timeout", "nohup",  "setsid",
        "numactl",   "taskset", "orterun",    "orted",    "prterun", "prted",  "srun",
        "jsrun",     "aprun",   "slurmstepd", "torchrun", "mpiexec", "mpirun", "hydra_pmi_proxy",
    };
    char *program = process_program(process);
    bool found = false;

    /* Distributions add a suffix, as in mpirun.mpich. */
    if (strncmp(program, "mpi", strlen("mpi")) == 0)
        *strchrnul(program, '.') = '\0';
    for (size_t i = 0; i < LENGTH(wrappers); i++)
        found |= strcmp(program, wrappers[i]) == 0;
    free(program);
    return found;
}

const struct process *roles_find_launcher(const struct profile *profile)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "orterun", "prterun",
                                            "srun",   "jsrun",   "aprun"};

    array_for_each(process, &profile->processes) {
        char *program = process_program(process);
        bool found = false;

        *strchrnul(program, '.') = '\0';
        for (size_t i = 0; i < LENGTH(launchers); i++)
            found |= strcmp(program, launchers[i]) == 0;
        free(program);
        if (found)
            return process;
    }
    return NULL;
}

static const struct process *parent_of(const struct profile *profile, const struct process *process)
{
    return process->parent == PROFILE_NONE ? NULL : &profile->processes.items[process->parent];
}

/* Orders the processes of a rank by how likely each is to be its program. */
static int compare_claims(const struct profile *profile, const struct process *a,
                          const struct process *b)
{
    const struct process *both[] = {a, b};
    int claims[2];

    for (size_t i = 0; i < LENGTH(both); i++) {
        const struct process *parent = parent_of(profile, both[i]);
        bool helper = parent && parent->rank == both[i]->rank && !parent->wrapper;

        claims[i] = 4 * both[i]->uses_mpi + 2 * !both[i]->wrapper + !helper;
    }
    return claims[0] != claims[1] ? COMPARE(claims[0], claims[1])
                                  : COMPARE(a->row.cpu_ns, b->row.cpu_ns);
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(((const struct rank *)left)->number, ((const struct rank *)right)->number);
}

static void list_ranks(struct profile *profile)
{
    const struct process *processes = profile->processes.items;
    struct map best = {0};

    array_for_each(process, &profile->processes) {
        if (process->undefined)
            continue;

        union map_value *index = map_put(&best, &process->rank, sizeof(process->rank));
        if (!index->number || compare_claims(profile, process, &processes[index->number - 1]) > 0)
            index->number = (uint64_t)(process - processes) + 1;
    }
    profile->main_process = PROFILE_NONE;
    map_for_each(entry, &best) {
        uint32_t index = (uint32_t)entry->value.number - 1;

        if (processes[index].rank >= 0)
            *array_push(&profile->ranks) = (struct rank){processes[index].rank, index};
        else if (best.count == 1)
            profile->main_process = index;
    }
    array_sort(&profile->ranks, compare_ranks);
    map_finish(&best);
}

static bool is_mpi_call(const struct profile *profile, uint32_t path, const char *name)
{
    return profile_path_is_mpi(profile, path) &&
           strcmp(profile_path_name(profile, path)->text, name) == 0;
}

/* The launcher may end the other ranks before the one that asked it to. */
static void find_aborts(struct profile *profile)
{
    array_for_each(process, &profile->processes)
        process->gave_up_ns = process->life.end_ns;
    array_for_each(position, &profile->positions) {
        uint32_t index = profile->threads.items[position->origin.thread].process;
        struct process *process = &profile->processes.items[index];

        if (is_mpi_call(profile, position->origin.path, "MPI_Abort")) {
            process->aborted = true;
            process->gave_up_ns = subtract_capped(process->life.end_ns, position->inside_ns);
        }
    }
}

void roles_assign(struct profile *profile)
{
    array_for_each(process, &profile->processes)
        process->wrapper = is_wrapper(process);
    array_for_each(call, &profile->measures.calls) {
        uint32_t index = profile->threads.items[call->origin.thread].process;
        struct process *process = &profile->processes.items[index];

        if (call->calls == 0 || !profile_path_is_mpi(profile, call->origin.path))
            continue;
        process->uses_mpi = true;
        process->left_mpi |= is_mpi_call(profile, call->origin.path, "MPI_Finalize");
    }
    array_for_each(traffic, &profile->measures.traffic) {
        uint32_t index = profile->threads.items[traffic->origin.thread].process;

        profile->processes.items[index].uses_mpi = true;
    }
    find_aborts(profile);
    list_ranks(profile);
}

const struct rank *profile_find_rank(const struct profile *profile, int32_t number)
{
    if (profile->ranks.count == 0)
        return NULL;
    return bsearch(&(struct rank){.number = number}, profile->ranks.items, profile->ranks.count,
                   sizeof(struct rank), compare_ranks);
}

bool process_failed(const struct process *process)
{
    return process->aborted || process->row.state == PERFD__V1__PROCESS__STATE__KILLED ||
           (process->row.state == PERFD__V1__PROCESS__STATE__EXITED && process->row.exit_code);
}

static bool vanished(const struct process *process)
{
    return process->row.state == PERFD__V1__PROCESS__STATE__UNKNOWN && !process->left_mpi;
}

/* A wrapper fails because the last program that it ran did. Returns that program. */
static const struct process *unwrap(const struct profile *profile, const struct process *process,
                                    const uint32_t *last_children)
{
    for (;;) {
        uint32_t index = last_children[process - profile->processes.items];
        const struct process *child = &profile->processes.items[index];

        if (index == 0 || process->uses_mpi || !(process_failed(child) || vanished(child)) ||
            child->life.end_ns > add_capped(process->life.end_ns, SAME_MOMENT_NS))
            return process;

        bool passed_on = child->row.signal && process->row.exit_code == 128 + child->row.signal;
        if (!process->wrapper && !passed_on)
            return process;
        process = child;
    }
}

/* Returns for each process, allocated, the child that ended last, or 0. */
static uint32_t *find_last_children(const struct profile *profile)
{
    const struct process *processes = profile->processes.items;
    uint32_t *last = memory_new(profile->processes.count, sizeof(*last));

    for (uint32_t i = 0; i < profile->processes.count; i++) {
        uint32_t parent = processes[i].parent;

        if (parent != PROFILE_NONE &&
            (!last[parent] || processes[i].life.end_ns >= processes[last[parent]].life.end_ns))
            last[parent] = i;
    }
    return last;
}

static const struct process *earlier(const struct process *a, const struct process *b)
{
    return !a || b->gave_up_ns < a->gave_up_ns ? b : a;
}

/* Whether a process is a rank itself, and not a helper that the rank started. */
static bool stands_for_rank(const struct profile *profile, const struct process *process)
{
    const struct process *parent = parent_of(profile, process);

    return process->rank >= 0 && (process->uses_mpi || !parent || parent->rank != process->rank);
}

/* A rank's failure makes its launcher exit, and never kills it. */
static bool took_ranks_along(const struct profile *profile, const struct process *command,
                             const struct process *first_rank)
{
    return profile_is_launcher(profile, command) &&
           command->row.state == PERFD__V1__PROCESS__STATE__KILLED &&
           command->life.end_ns <= add_capped(first_rank->gave_up_ns, SAME_MOMENT_NS);
}

const struct process *roles_find_culprit(const struct profile *profile)
{
    const struct process *command = NULL;
    const struct process *rank = NULL;
    bool command_vanished = false;
    uint32_t *last_children = find_last_children(profile);

    array_for_each(process, &profile->processes) {
        if (process_is_launched(process) && process_failed(process))
            command = earlier(command, process);
        command_vanished |= process_is_launched(process) && vanished(process);
    }
    array_for_each(process, &profile->processes) {
        if (!stands_for_rank(profile, process))
            continue;

        const struct process *program = unwrap(profile, process, last_children);
        bool suspect = command || (command_vanished && program->uses_mpi);
        if (process_failed(process) ||
            (suspect && vanished(process) && (vanished(program) || process_failed(program)) &&
             (program != process || !process->wrapper)))
            rank = earlier(rank, program);
    }
    if (command && rank && took_ranks_along(profile, command, rank))
        rank = command;
    else if (command &&
             (!rank || add_capped(command->life.end_ns, SAME_MOMENT_NS) < rank->gave_up_ns))
        rank = unwrap(profile, command, last_children);
    free(last_children);
    return rank;
}
