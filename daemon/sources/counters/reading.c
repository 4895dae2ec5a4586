/* Opens the events of threads and families, and reads them into series. */
#include <errno.h>
#include <string.h>

#include "daemon/sources/counters/state.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"

#define INTERVAL_MIN_NS (50 * NS_PER_MS)
/* Reading an event takes about a thousandth of this. */
#define INTERVAL_PER_EVENT_NS (2 * NS_PER_MS)

static void open_counts(struct counters *counters, struct count *counts, pid_t tid, unsigned scope,
                        struct series_options options)
{
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter_definition *definition = counters->definitions[i];
        struct counter_reader *reader = &counts[i].reader;
        int result = tid ? counter_reader_open(reader, definition, tid, scope) : -ESRCH;

        if (result == 0 && file_is_among_last(reader->fds[definition->term_count - 1])) {
            counter_reader_close(reader);
            result = -EMFILE;
        }
        if (result < 0 && result != -ESRCH)
            recorder_note(counters->recorder, "counters",
                          "Some threads could not be counted one by one from outside (%s)%s",
                          strerror(-result), result == -EMFILE ? "; raise `ulimit -Hn`" : "");
        options.name = definition->name;
        options.unit = definition->unit;
        options.kind = SERIES_AMOUNT;
        options.source = counters->row;
        series_init(&counts[i].series, counters->recorder, &options);
    }
}

void counters_close(const struct counters *counters, struct count *counts)
{
    for (size_t i = 0; i < counters->count; i++)
        counter_reader_close(&counts[i].reader);
}

/* Reads the counter, and tells the family that it is part of. Returns false if it is not known. */
static bool take_step(struct count *count, struct family *family, size_t index, double *step)
{
    if (!count->reader.definition)
        return false;
    *step = counter_reader_step(&count->reader, &count->series.estimated);
    count->total += *step;
    if (family) {
        family->counts[index].inside += *step;
        family->counts[index].series.estimated |= count->series.estimated;
    }
    /* Before the exec that turns it on, or its first turn on the hardware. */
    return count->reader.last[0].running_ns > 0;
}

struct family *counters_find_family(struct counters *counters, uint32_t process_id)
{
    while (process_id) {
        const Perfd__V1__Process *row =
            ledger_row(&counters->recorder->ledger, LEDGER_PROCESSES, process_id);
        struct family *family =
            map_get(&counters->families_by_process, &process_id, sizeof(process_id)).pointer;

        if (family)
            return family;
        process_id = row->parent;
    }
    return NULL;
}

struct thread_counts *counters_watch_thread(struct counters *counters, struct thread *thread,
                                            unsigned scope)
{
    if (thread->counts)
        return thread->counts;

    struct thread_counts *counts =
        memory_new(1, sizeof(*counts) + counters->count * sizeof(struct count));
    bool is_gone = thread->end_ns || thread->process->end_noticed_ns;
    counts->family = counts->first_family =
        counters_find_family(counters, thread->process->row->id);
    open_counts(counters, counts->counts, is_gone ? 0 : thread->tid, scope,
                (struct series_options){.thread = thread, .start_ns = clock_now_ns()});
    return thread->counts = counts;
}

void counters_read_thread(struct counters *counters, struct thread *thread, uint64_t time_ns)
{
    struct thread_counts *counts = thread->counts;
    double step;

    for (size_t i = 0; i < counters->count; i++) {
        if (take_step(&counts->counts[i], counts->family, i, &step))
            series_add(&counts->counts[i].series, thread->end_ns ? thread->end_ns : time_ns, step);
    }
}

void counters_found_family(struct counters *counters, struct process *head, unsigned scope)
{
    struct family *family = memory_new(1, sizeof(*family) + counters->count * sizeof(struct count));
    struct thread_counts *main_counts = counters_watch_thread(counters, head->main_thread, scope);

    family->parent = head->was_running ? NULL : counters_find_family(counters, head->row->id);
    family->head = head;
    open_counts(counters, family->counts, head->pid, scope | COUNTER_INHERITED,
                (struct series_options){.process = head, .start_ns = clock_now_ns()});
    /* Its present threads and children do not inherit the events, and stay where they are. */
    counters_read_thread(counters, head->main_thread, clock_now_ns());
    main_counts->family = family;
    map_put(&counters->families_by_process, &head->row->id, sizeof(uint32_t))->pointer = family;
    array_append(&counters->families, family);
}

/* Families are read before their members, so that a remainder is never too large. */
static void read_families(struct counters *counters)
{
    double step;

    array_for_each(item, &counters->families) {
        for (size_t i = 0; i < counters->count; i++)
            take_step(&(*item)->counts[i], (*item)->parent, i, &step);
    }
}

static void log_remainders(struct counters *counters, uint64_t time_ns)
{
    array_for_each(family, &counters->families) {
        for (size_t i = 0; i < counters->count; i++) {
            struct count *count = &(*family)->counts[i];
            double remainder = count->total - count->inside;

            if (remainder >= count->logged + REMAINDER_MIN) {
                series_add(&count->series, time_ns, remainder - count->logged);
                count->logged = remainder;
            } else {
                count->series.time_ns = MAX(count->series.time_ns, time_ns);
            }
        }
    }
}

void counters_read_all(struct counters *counters, uint64_t time_ns)
{
    size_t event_count = 0;

    read_families(counters);
    array_for_each(process, &counters->recorder->processes) {
        array_for_each(item, &(*process)->threads) {
            struct thread *thread = *item;

            if (!thread->counts)
                continue;
            counters_read_thread(counters, thread, time_ns);
            event_count += counters->count;
            if (thread->end_ns && thread != (*process)->main_thread)
                counters_close(counters, thread->counts->counts);
        }
    }
    log_remainders(counters, time_ns);
    counters->due_ns = time_ns + MAX(INTERVAL_MIN_NS, event_count * INTERVAL_PER_EVENT_NS);
}
