/* Credits what was counted from outside, less what agents have put under a path. */
#include "daemon/sources/counters/totals.h"

#include <math.h>

#include "daemon/sources/counters/state.h"

Perfd__V1__CounterTotal *counter_total_row(struct recorder *recorder, uint32_t thread,
                                           uint32_t path, uint32_t site)
{
    /* Shorter than the key of the program's own counters, which may have the same name. */
    const uint32_t key[] = {thread, path, site};
    Perfd__V1__CounterTotal *row =
        ledger_put(&recorder->ledger, LEDGER_COUNTER_TOTALS, key, sizeof(key));

    row->thread = thread;
    row->path = path;
    row->site = site;
    row->read = true;
    return row;
}

static double series_sum(const struct count *count)
{
    return count->series.total ? count->series.total->sum : 0;
}

/* What no agent has put under a path lies outside all measured calls. */
static void credit_root(struct counters *counters, uint32_t thread_id, size_t index,
                        struct count *count, double amount)
{
    Perfd__V1__CounterTotal *row =
        counter_total_row(counters->recorder, thread_id, 0, counters->sites[index]);

    row->sum = fmax(row->sum + (amount - count->credited), 0);
    row->count = MAX(row->count, 1);
    row->estimated |= count->series.estimated;
    count->credited = amount;
    count->has_row = true;
}

void counters_credit_thread(struct counters *counters, struct thread *thread)
{
    struct family *family = thread->counts->first_family;

    for (size_t i = 0; i < counters->count; i++) {
        struct count *count = &thread->counts->counts[i];
        double outside = fmax(series_sum(count) - count->inside, 0);
        double unseen = fmax(count->inside - series_sum(count), 0);

        if (outside != count->credited || (count->series.total && !count->has_row))
            credit_root(counters, thread->row->id, i, count, outside);
        if (family)
            family->counts[i].unseen += unseen - count->unseen;
        count->unseen = unseen;
    }
}

void counters_credit_family(struct counters *counters, struct family *family)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct count *count = &family->counts[i];
        double remainder = series_sum(count) - count->unseen;

        if (remainder < REMAINDER_MIN)
            remainder = 0;
        if (remainder == count->credited || (!family->head && !family->thread_id))
            continue;
        if (!family->thread_id)
            family->thread_id = tasks_shared_thread(family->head)->row->id;
        credit_root(counters, family->thread_id, i, count, remainder);
    }
}

void counters_note_inside(struct thread *thread, uint32_t site, double amount)
{
    struct recorder *recorder = thread->process->recorder;
    struct counters *counters = NULL;

    for (size_t i = 0; i < SOURCE_TYPE_COUNT; i++) {
        if (source_types[i] == &counters_source)
            counters = recorder->source_states[i];
    }
    for (size_t i = 0; counters && i < counters->count; i++) {
        if (counters->sites[i] == site)
            counters_watch_thread(counters, thread, 0)->counts[i].inside += amount;
    }
}
