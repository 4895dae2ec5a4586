/*
 * The source behind --counters, from outside the job. Each thread gets events of its own when it is
 * seen. What threads count before that, or without ever being seen, is the difference to an
 * inherited event on their family: all that descends from a process that joined, or from a rank.
 */
#include <math.h>
#include <string.h>

#include "daemon/record/series.h"
#include "daemon/recorder.h"
#include "daemon/sources/counters/totals.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"

#define INTERVAL_MIN_NS (50 * NS_PER_MS)
/* Reading an event takes about a thousandth of this. */
#define INTERVAL_PER_EVENT_NS (2 * NS_PER_MS)
/* A family's remainder this small is rounding. */
#define REMAINDER_MIN 0.5

/* One counter of a thread or a family. */
struct count {
    struct counter_reader reader;
    struct series series; /* For a family, of what no thread's events saw. */
    double total;         /* From the reader, with pauses. */
    double inside;        /* A thread's, as its agent has it. A family's, what its members saw. */
    double unseen; /* What agents have beyond the series of the thread, or of a family's threads. */
    double logged; /* Of a family's remainder. */
    double credited; /* To the root path. */
    bool has_row;
};

struct family {
    struct family *parent;
    struct process *head; /* Null once it has been removed. */
    uint32_t thread_id;   /* That takes the remainder, or 0 while none is needed. */
    int32_t rank;         /* The head's, once that is removed. */
    struct count counts[];
};

struct thread_counts {
    struct family *family; /* These two may be null. */
    struct family *first_family;
    struct count counts[];
};

struct counters {
    struct recorder *recorder;
    Perfd__V1__Source *row;
    const struct counter_definition *definitions[COUNTERS_MAX]; /* Those that can be counted. */
    uint32_t sites[COUNTERS_MAX];
    size_t count;
    ARRAY(struct family *) families;
    struct map families_by_process; /* By id. */
    uint64_t due_ns;
};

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

static Perfd__V1__Source *add_source_row(struct recorder *recorder, const char *name,
                                         Perfd__V1__Source__State state, const char *reason)
{
    Perfd__V1__Source *row = ledger_add(&recorder->ledger, LEDGER_SOURCES);

    row->state = state;
    ledger_set_text(row, &row->name, name);
    ledger_set_text(row, &row->reason, reason);
    return row;
}

static void add_definition(struct counters *counters, const struct counter_definition *definition)
{
    struct recorder *recorder = counters->recorder;
    Perfd__V1__Source *row = counters->row;
    char *key = text_format("counter.%s", definition->name);

    if (definition->method == COUNTER_LACKING) {
        add_source_row(recorder, key, PERFD__V1__SOURCE__STATE__OFF, definition->reason);
    } else {
        recorder_set_fact(recorder, key, definition->event);
        counters->definitions[counters->count] = definition;
        counters->sites[counters->count++] =
            dictionary_named_site(&recorder->dictionary, PERFD__V1__SITE__KIND__COUNTER,
                                  definition->name, definition->unit);
        if (row->state == PERFD__V1__SOURCE__STATE__OFF)
            row->state = PERFD__V1__SOURCE__STATE__ON;
    }
    if (definition->method == COUNTER_BY_KERNEL && row->state == PERFD__V1__SOURCE__STATE__ON) {
        char *reason = text_format("%s is counted through libpfm and perf_event, since %s",
                                   definition->name, definition->reason);

        row->state = PERFD__V1__SOURCE__STATE__FALLBACK;
        ledger_set_text(row, &row->reason, reason);
        free(reason);
    }
    free(key);
}

static void *counters_start(struct recorder *recorder)
{
    struct counters *counters = memory_new(1, sizeof(*counters));

    counters->recorder = recorder;
    if (recorder->options->counters.count)
        counters->row = add_source_row(recorder, "counters", PERFD__V1__SOURCE__STATE__OFF, "");
    array_for_each(definition, &recorder->options->counters)
        add_definition(counters, definition);
    return counters;
}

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

static void close_counts(const struct counters *counters, struct count *counts)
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

/* A process is in the family of its nearest ancestor that has one. */
static struct family *find_family(struct counters *counters, uint32_t process_id)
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

static struct thread_counts *watch_thread(struct counters *counters, struct thread *thread,
                                          unsigned scope)
{
    if (thread->counts)
        return thread->counts;

    struct thread_counts *counts =
        memory_new(1, sizeof(*counts) + counters->count * sizeof(struct count));
    bool is_gone = thread->end_ns || thread->process->end_noticed_ns;
    counts->family = counts->first_family = find_family(counters, thread->process->row->id);
    open_counts(counters, counts->counts, is_gone ? 0 : thread->tid, scope,
                (struct series_options){.thread = thread, .start_ns = clock_now_ns()});
    return thread->counts = counts;
}

static void read_thread(struct counters *counters, struct thread *thread, uint64_t time_ns)
{
    struct thread_counts *counts = thread->counts;
    double step;

    for (size_t i = 0; i < counters->count; i++) {
        if (take_step(&counts->counts[i], counts->family, i, &step))
            series_add(&counts->counts[i].series, thread->end_ns ? thread->end_ns : time_ns, step);
    }
}

static void found_family(struct counters *counters, struct process *head, unsigned scope)
{
    struct family *family = memory_new(1, sizeof(*family) + counters->count * sizeof(struct count));
    struct thread_counts *main_counts = watch_thread(counters, head->main_thread, scope);

    family->parent = head->was_running ? NULL : find_family(counters, head->row->id);
    family->head = head;
    open_counts(counters, family->counts, head->pid, scope | COUNTER_INHERITED,
                (struct series_options){.process = head, .start_ns = clock_now_ns()});
    /* Its present threads and children do not inherit the events, and stay where they are. */
    read_thread(counters, head->main_thread, clock_now_ns());
    main_counts->family = family;
    map_put(&counters->families_by_process, &head->row->id, sizeof(uint32_t))->pointer = family;
    array_append(&counters->families, family);
}

static void counters_join(void *state, struct process *process)
{
    struct counters *counters = state;

    /* A child that is there already inherits nothing from its parent. */
    if (counters->count && (process->was_running || !find_family(counters, process->row->id)))
        found_family(counters, process, process->was_running ? 0 : COUNTER_FROM_EXEC);
}

static int32_t family_rank(const struct family *family)
{
    return family->head ? family->head->row->rank : family->rank;
}

/* Under an outer perfd-run, a rank's brief threads would otherwise be the launcher's. */
static bool needs_family(struct counters *counters, const struct process *process)
{
    const struct family *family = find_family(counters, process->row->id);

    return process->row->rank >= 0 && !process->end_noticed_ns && !process->main_thread->end_ns &&
           (!family || family_rank(family) != process->row->rank);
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

static void read_all(struct counters *counters, uint64_t time_ns)
{
    size_t event_count = 0;

    read_families(counters);
    array_for_each(process, &counters->recorder->processes) {
        array_for_each(item, &(*process)->threads) {
            struct thread *thread = *item;

            if (!thread->counts)
                continue;
            read_thread(counters, thread, time_ns);
            event_count += counters->count;
            if (thread->end_ns && thread != (*process)->main_thread)
                close_counts(counters, thread->counts->counts);
        }
    }
    log_remainders(counters, time_ns);
    counters->due_ns = time_ns + MAX(INTERVAL_MIN_NS, event_count * INTERVAL_PER_EVENT_NS);
}

static void counters_drain(void *state, uint64_t horizon_ns)
{
    struct counters *counters = state;
    bool is_due = horizon_ns >= counters->due_ns;

    if (!counters->count)
        return;
    array_for_each(process, &counters->recorder->processes) {
        array_for_each(thread, &(*process)->threads)
            watch_thread(counters, *thread, 0);
        /* A reading at a pause's edge keeps the two sides apart. */
        is_due |= (*process)->pauses.recent.count || (*process)->end_noticed_ns;
    }
    array_for_each(process, &counters->recorder->processes) {
        if (needs_family(counters, *process))
            found_family(counters, *process, 0);
    }
    if (is_due)
        read_all(counters, horizon_ns);
    recorder_drain_within(counters->recorder, counters->due_ns - horizon_ns);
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

static void credit_thread(struct counters *counters, struct thread *thread)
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

static void credit_family(struct counters *counters, struct family *family)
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

static void counters_snapshot(void *state)
{
    struct counters *counters = state;

    if (!counters->count)
        return;
    array_for_each(process, &counters->recorder->processes) {
        array_for_each(thread, &(*process)->threads) {
            if ((*thread)->counts)
                credit_thread(counters, *thread);
        }
    }
    array_for_each(family, &counters->families)
        credit_family(counters, *family);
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
            watch_thread(counters, thread, 0)->counts[i].inside += amount;
    }
}

static void counters_remove_thread(void *state, struct thread *thread)
{
    struct counters *counters = state;

    if (!thread->counts)
        return;
    read_thread(counters, thread, counters->recorder->counter_time.ns);
    credit_thread(counters, thread);
    close_counts(counters, thread->counts->counts);
    free(thread->counts);
    thread->counts = NULL;
}

static void counters_remove_process(void *state, struct process *process)
{
    struct counters *counters = state;
    struct family *family = counters->count ? find_family(counters, process->row->id) : NULL;

    if (!family || family->head != process)
        return;
    array_for_each(thread, &process->threads) {
        if ((*thread)->counts)
            credit_thread(counters, *thread);
    }
    credit_family(counters, family);
    /* Those that outlive it go on counting. */
    bool has_survivors = false;
    array_for_each(other, &counters->recorder->processes)
        has_survivors |= *other != process && find_family(counters, (*other)->row->id) == family;
    if (!family->thread_id && has_survivors)
        family->thread_id = tasks_shared_thread(family->head)->row->id;
    family->head = NULL;
    family->rank = process->row->rank;
    for (size_t i = 0; i < counters->count; i++)
        family->counts[i].series.process = NULL;
    if (!has_survivors)
        close_counts(counters, family->counts);
}

static void counters_stop(void *state)
{
    struct counters *counters = state;

    array_for_each(family, &counters->families) {
        close_counts(counters, (*family)->counts);
        free(*family);
    }
    array_finish(&counters->families);
    map_finish(&counters->families_by_process);
    free(counters);
}

const struct source_type counters_source = {
    .start = counters_start,
    .join = counters_join,
    .drain = counters_drain,
    .snapshot = counters_snapshot,
    .remove_thread = counters_remove_thread,
    .remove_process = counters_remove_process,
    .stop = counters_stop,
};
