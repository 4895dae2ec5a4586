/* The rows of perfd.v1.Thief. */
#include "daemon/sources/sched/thieves.h"

#include <string.h>

/* Past this many rows, tasks are told apart by name alone, and past twice as many not at all. */
#define THIEVES_MAX 4096

struct thief_key {
    uint32_t kind;
    uint32_t number;
    char name[SCHED_NAME_SIZE];
};

static Perfd__V1__Thief *find(struct ledger *ledger, const struct thief_key *key)
{
    return ledger_find(ledger, LEDGER_THIEVES, key, sizeof(*key));
}

static uint32_t identify(struct recorder *recorder, struct thief_key key)
{
    struct ledger *ledger = &recorder->ledger;
    size_t count = ledger_count(ledger, LEDGER_THIEVES);
    Perfd__V1__Thief *row = find(ledger, &key);

    if (row)
        return row->id;
    if (count >= THIEVES_MAX)
        key.number = 0;
    if (count >= 2 * THIEVES_MAX && !find(ledger, &key))
        strncpy(key.name, "(other)", sizeof(key.name));
    row = find(ledger, &key);
    if (row)
        return row->id;
    row = ledger_put(ledger, LEDGER_THIEVES, &key, sizeof(key));
    row->kind = key.kind;
    *(key.kind == PERFD__V1__THIEF__KIND__JOB ? &row->process : &row->pid) = key.number;
    ledger_set_text(row, &row->command, key.name);
    return row->id;
}

uint32_t thieves_other(struct recorder *recorder, const struct sched_event *event)
{
    struct thief_key key = {PERFD__V1__THIEF__KIND__OTHER, (uint32_t)event->other_pid, ""};

    if (event->flags & SCHED_OTHER_IS_IDLE)
        return 0;
    if (event->flags & SCHED_OTHER_IS_UNKNOWN)
        key.kind = PERFD__V1__THIEF__KIND__UNKNOWN;
    else if (event->flags & SCHED_OTHER_IS_KERNEL)
        key.kind = PERFD__V1__THIEF__KIND__KERNEL;
    else if (key.number == recorder->node->daemon_pid)
        key.kind = PERFD__V1__THIEF__KIND__PERFD;
    memcpy(key.name, event->other_name, strnlen(event->other_name, sizeof(key.name) - 1));
    return identify(recorder, key);
}

uint32_t thieves_own(const struct process *process)
{
    return identify(process->recorder,
                    (struct thief_key){PERFD__V1__THIEF__KIND__JOB, process->row->id, ""});
}
