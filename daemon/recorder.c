/* Sets up the recording of a job, and drains its sources. */
#include "daemon/recorder.h"

#include <event2/event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/job/describe.h"
#include "shared/util/file.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"
#include "shared/util/wait.h"

#define DRAIN_INTERVAL_MIN_NS (2 * NS_PER_MS)
#define DRAIN_INTERVAL_MAX_NS (200 * NS_PER_MS)
/* Waking for glances would be a third of what a calm job costs, so they grow rarer with its calm.
 */
#define GLANCE_INTERVAL_MAX_NS (DRAIN_INTERVAL_MAX_NS / 3 + NS_PER_MS)
#define GLANCES_PER_CALM 128
#define NOTES_MAX 64
#define FACTS_MAX 1024

void recorder_set_fact(struct recorder *recorder, const char *key, const char *value)
{
    if (ledger_count(&recorder->ledger, LEDGER_FACTS) >= FACTS_MAX)
        return;

    Perfd__V1__Fact *fact = ledger_put(&recorder->ledger, LEDGER_FACTS, key, strlen(key));
    ledger_set_text(fact, &fact->key, key);
    ledger_set_text(fact, &fact->value, value);
}

void recorder_set_source(struct recorder *recorder, enum source_id id, enum source_state state,
                         const char *reason)
{
    static const Perfd__V1__Source__State states[] = {
        [SOURCE_OFF] = PERFD__V1__SOURCE__STATE__OFF,
        [SOURCE_ON] = PERFD__V1__SOURCE__STATE__ON,
        [SOURCE_FALLBACK] = PERFD__V1__SOURCE__STATE__FALLBACK,
    };
    Perfd__V1__Source *row = recorder->source_rows[id];

    row->state = states[state];
    ledger_set_text(row, &row->reason, reason);
    ledger_touch(row);
}

void recorder_note(struct recorder *recorder, const char *source, const char *format, ...)
{
    struct error line;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line.text, sizeof(line.text), format, arguments);
    va_end(arguments);
    if (ledger_find(&recorder->ledger, LEDGER_NOTES, line.text, strlen(line.text)))
        return;
    if (ledger_count(&recorder->ledger, LEDGER_NOTES) >= NOTES_MAX) {
        source = NULL;
        snprintf(line.text, sizeof(line.text), "Notes after the first %d are left out", NOTES_MAX);
    }

    Perfd__V1__Note *note =
        ledger_put(&recorder->ledger, LEDGER_NOTES, line.text, strlen(line.text));
    ledger_set_text(note, &note->source, source ? source : "");
    ledger_set_text(note, &note->text, line.text);
}

void recorder_warn(struct recorder *recorder, const char *text)
{
    array_for_each(warning, &recorder->warnings) {
        if (strcmp(*warning, text) == 0)
            return;
    }
    array_append(&recorder->warnings, text_copy(text));
}

void recorder_alarm(struct recorder *recorder, const char *text)
{
    free(recorder->alarm);
    recorder->alarm = text_copy(text);
    recorder_drain_within(recorder, 0);
}

static void describe_processor(struct recorder *recorder, const char *machine)
{
    char *text = file_read("/proc/cpuinfo", 4 * KIB, NULL);
    char *line = text ? strstr(text, "model name") : NULL;
    char *model = line ? strstr(line, ": ") : NULL;

    if (model)
        model[strcspn(model, "\n")] = '\0';
    recorder_set_fact(recorder, "processor", model ? model + 2 : machine);
    free(text);
}

static void describe_node(struct recorder *recorder)
{
    const struct daemon_options *options = recorder->options;
    Perfd__V1__Node *node = recorder->node = ledger_add(&recorder->ledger, LEDGER_NODES);
    char *boot_id = kernel_boot_id();
    struct utsname system = {0};

    uname(&system);
    ledger_set_text(node, &node->job_key, options->job_key);
    ledger_set_text(node, &node->host, system.nodename);
    ledger_set_text(node, &node->boot_id, boot_id);
    free(boot_id);
    node->start_ns = options->start_ns;
    node->daemon_pid = (uint32_t)getpid();
    node->world_size = options->world_size;
    node->budget = (double)options->agent.budget_ppm / 1e6;
    node->timeline_off = !options->timeline;

    array_for_each(fact, &options->facts) {
        size_t length = strcspn(*fact, "=");
        char *key = text_format("%.*s", (int)length, *fact);

        recorder_set_fact(recorder, key, *fact + length + ((*fact)[length] != '\0'));
        free(key);
    }
    describe_processor(recorder, system.machine);
    recorder_set_fact(recorder, "kernel", system.release);
}

static void start_sources(struct recorder *recorder, bool those_that_fork)
{
    for (size_t i = 0; i < SOURCE_TYPE_COUNT; i++) {
        const struct source_type *type = source_types[i];

        if (type->forks == those_that_fork)
            recorder->source_states[i] = type->start ? type->start(recorder) : recorder;
    }
}

struct recorder *recorder_create(const struct daemon_options *options, struct event_base *events,
                                 struct sink *sink)
{
    struct recorder *recorder = memory_new(1, sizeof(*recorder));

    recorder->options = options;
    recorder->events = events;
    recorder->next_drain_ns = UINT64_MAX;
    recorder->drain_interval_ns = DRAIN_INTERVAL_MIN_NS;
    timebase_init(&recorder->counter_time, TICKS_FROM_COUNTER);
    timebase_init(&recorder->monotonic_time, TICKS_FROM_MONOTONIC);
    recorder->binaries = binary_set_create();
    binary_set_use_symbols(recorder->binaries, options->symbol_files);
    recorder->outbox = outbox_create(sink, options->max_bytes);
    ledger_init(&recorder->ledger);
    dictionary_init(&recorder->dictionary, &recorder->ledger, options);
    timeline_init(&recorder->timeline, &recorder->ledger, recorder->outbox,
                  options->agent.flags & AGENT_LOSSLESS);
    describe_node(recorder);

    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        Perfd__V1__Source *row = ledger_add(&recorder->ledger, LEDGER_SOURCES);

        recorder->source_rows[id] = row;
        ledger_set_text(row, &row->name, source_name(id));
        recorder_set_source(recorder, id, options->sources & 1U << id ? SOURCE_ON : SOURCE_OFF, "");
    }
    start_sources(recorder, true);
    start_sources(recorder, false);
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    while (recorder->processes.count)
        tasks_remove_process(recorder->processes.items[0]);
    SOURCES_EACH(recorder, stop);
    array_for_each(handover, &recorder->handovers) {
        if (handover->fd >= 0)
            close(handover->fd);
    }
    array_finish(&recorder->node_pauses.spans);
    timeline_finish(&recorder->timeline);
    outbox_destroy(recorder->outbox);
    dictionary_finish(&recorder->dictionary);
    ledger_finish(&recorder->ledger);
    binary_set_destroy(recorder->binaries);
    array_finish(&recorder->handovers);
    array_finish(&recorder->processes);
    map_finish(&recorder->processes_by_pid);
    map_finish(&recorder->threads_by_tid);
    text_list_finish(&recorder->warnings);
    free(recorder->alarm);
    free(recorder);
}

struct process *recorder_join(struct recorder *recorder, pid_t pid)
{
    struct process *process = tasks_expect_process(recorder, pid, clock_now_ns());

    /* Under another perfd-run, it may be watched already. */
    if (!process->row->parent) {
        process->execs = 0;
        SOURCES_EACH(recorder, join, process);
    }
    describe_process(process);
    return process;
}

void recorder_drain_within(struct recorder *recorder, uint64_t time_ns)
{
    uint64_t due_ns = clock_now_ns() + time_ns;
    struct timeval timeout = wait_timeval(time_ns);

    if (due_ns >= recorder->next_drain_ns)
        return;
    recorder->next_drain_ns = due_ns;
    if (recorder->drain_event)
        event_add(recorder->drain_event, &timeout);
}

void recorder_expect_activity(struct recorder *recorder)
{
    recorder->drain_interval_ns = DRAIN_INTERVAL_MIN_NS;
    recorder->calm_since_ns = recorder->counter_time.ns;
    recorder_drain_within(recorder, DRAIN_INTERVAL_MIN_NS);
}

uint64_t recorder_glance_interval_ns(const struct recorder *recorder)
{
    uint64_t calm_ns =
        recorder->has_bursts ? 0 : recorder->counter_time.ns - recorder->calm_since_ns;

    return MIN(MAX(calm_ns / GLANCES_PER_CALM, RECORDER_GLANCE_NS), GLANCE_INTERVAL_MAX_NS);
}

void recorder_take_horizon(struct recorder *recorder)
{
    recorder->next_drain_ns = UINT64_MAX;
    timebase_update(&recorder->counter_time);
    /* The two must name the same moment. */
    recorder->monotonic_time.ticks = recorder->monotonic_time.ns = recorder->counter_time.ns;
}

void recorder_drain(struct recorder *recorder)
{
    uint64_t horizon_ns = recorder->counter_time.ns;

    recorder->drain_interval_ns = MIN(2 * recorder->drain_interval_ns, DRAIN_INTERVAL_MAX_NS);
    SOURCES_EACH(recorder, drain, horizon_ns);
    node_pauses_follow(recorder);
    tasks_settle(recorder, horizon_ns);
    dictionary_collect_names(&recorder->dictionary, 0);
    recorder_drain_within(
        recorder, MIN(recorder->drain_interval_ns,
                      pauses_next_window_edge_ns(recorder->options, horizon_ns) - horizon_ns));
}
