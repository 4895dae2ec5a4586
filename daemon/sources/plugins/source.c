/* Takes in the values of the plugins that run beside the job, and says what became of each. */
#include "daemon/sources/plugins/source.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "agent/include/perfd_plugin.h"
#include "daemon/recorder.h"
#include "daemon/sources/plugins/runner.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

/* How long the job's start, and the recording's end, wait for all plugins together. */
#define START_WAIT_NS NS_PER_S
#define STOP_WAIT_S 3
/* A call that takes longer hangs, perhaps on a CPU that the job needs. */
#define START_TIMEOUT_S 30
#define READ_TIMEOUT_S 5
#define WAIT_STEP_MS 2
/* One drain takes at most this much from a plugin. One that has more waits. */
#define INPUT_SIZE (64 * KIB)
/* A built-in one is trusted to have more only for good reason, and gets this soon a drain. */
#define BUSY_DRAIN_NS (20 * NS_PER_MS)

struct counter {
    enum perfd_plugin_meaning meaning;
    struct series series;
};

struct plugin {
    struct recorder *recorder;
    Perfd__V1__Source *row;
    struct runner runner; /* Its pid is 0 once it is over. */
    bool is_built_in;
    bool has_started;
    ARRAY(struct counter) counters;
    uint32_t call_count; /* When it was last looked at. */
    uint64_t looked_ns;
    uint64_t stuck_ns;
    size_t input_size;
    char input[INPUT_SIZE];
};

typedef ARRAY(struct plugin *) plugin_list;

static bool is_running(const struct plugin *plugin)
{
    return plugin->runner.pid > 0;
}

static const char *describe_call(const struct plugin *plugin)
{
    static const char *const calls[] = {
        [RUNNER_IN_LOADING] = "while it was loaded",
        [RUNNER_IN_START] = "in start()",
        [RUNNER_IN_READ] = "in read()",
        [RUNNER_IN_STOP] = "in stop()",
        [RUNNER_IDLE] = "in a thread of its own",
    };
    uint32_t call = plugin->runner.status->call;

    return calls[MIN(call, RUNNER_IDLE)];
}

/* Frees the cause. */
static void give_up(struct plugin *plugin, char *cause)
{
    Perfd__V1__Source *row = plugin->row;
    char *reason = text_format("%s%s", cause, row->kept ? "; its values until then are kept" : "");
    char *warning = text_format("%s is off: %s", row->name, reason);

    row->state = PERFD__V1__SOURCE__STATE__OFF;
    ledger_set_text(row, &row->reason, reason);
    ledger_touch(row);
    recorder_warn(plugin->recorder, warning);
    runner_destroy(&plugin->runner);
    free(warning);
    free(reason);
    free(cause);
}

static void refuse_value(struct plugin *plugin, const char *reason)
{
    Perfd__V1__Source *row = plugin->row;

    if (!row->lost++)
        ledger_set_text(row, &row->reason, reason);
    ledger_touch(row);
}

static void take_value(struct plugin *plugin, const struct runner_message *message, uint64_t now_ns)
{
    const struct recorder *recorder = plugin->recorder;
    uint64_t time_ns = message->time_ns;

    if ((uint32_t)message->subject >= plugin->counters.count)
        return refuse_value(plugin, "it reported values for counters that it had not added");
    if (time_ns < recorder->node->start_ns || time_ns > now_ns)
        return refuse_value(plugin, "it reported values from before the job or from the future; "
                                    "their times must be on the clock of now_ns()");
    if (!isfinite(message->value))
        return refuse_value(plugin, "it reported values that are not finite");
    if (recorder->job_has_ended)
        time_ns = MIN(time_ns, recorder->counter_time.ns);

    struct counter *counter = &plugin->counters.items[message->subject];
    if (message->type == RUNNER_SPAN)
        series_put_span(&counter->series, subtract_capped(message->time_ns, message->span_ns),
                        time_ns, message->value);
    else if (counter->meaning == PERFD_PLUGIN_LEVEL)
        series_set(&counter->series, time_ns, message->value);
    else if (counter->meaning == PERFD_PLUGIN_RUNNING)
        series_advance(&counter->series, time_ns, message->value);
    else
        series_add(&counter->series, time_ns, message->value);
}

static void take_counter(struct plugin *plugin, int32_t meaning, const char *name, const char *unit)
{
    struct counter *counter = array_push(&plugin->counters);

    counter->meaning = (enum perfd_plugin_meaning)meaning;
    series_init(&counter->series, plugin->recorder,
                &(struct series_options){
                    name, unit, meaning == PERFD_PLUGIN_LEVEL ? SERIES_LEVEL : SERIES_AMOUNT,
                    .source = plugin->row});
}

static void take_lack(struct plugin *plugin, const char *text)
{
    Perfd__V1__Source *row = plugin->row;
    char *reason = text_format("%s%s%s", row->reason, *row->reason ? ". " : "", text);
    char *warning = text_format("%s goes without %s", row->name, text);

    row->state = PERFD__V1__SOURCE__STATE__FALLBACK;
    ledger_set_text(row, &row->reason, reason);
    ledger_touch(row);
    recorder_warn(plugin->recorder, warning);
    free(warning);
    free(reason);
}

static void take_stop(struct plugin *plugin)
{
    uint32_t reads = plugin->runner.status->reads;
    uint32_t late_reads = plugin->runner.status->late_reads;

    array_for_each(counter, &plugin->counters)
        series_hold(&counter->series, plugin->recorder->counter_time.ns);
    if (late_reads > reads / 2 && !*plugin->row->reason) {
        char *reason = text_format("%" PRIu32 " of %" PRIu32 " calls of read() took longer than "
                                   "its interval, so it was read less often",
                                   late_reads, reads);

        ledger_set_text(plugin->row, &plugin->row->reason, reason);
        free(reason);
    }
    runner_destroy(&plugin->runner);
}

/* Returns false for a message that the runner cannot have sent. */
static bool take_message(struct plugin *plugin, const struct runner_message *message,
                         const char *text, uint64_t now_ns)
{
    bool has_text = message->text_size && !text[message->text_size - 1];

    if (message->type == RUNNER_VALUE || message->type == RUNNER_SPAN)
        take_value(plugin, message, now_ns);
    else if (message->type == RUNNER_COUNTER && has_text && strlen(text) + 1 < message->text_size &&
             plugin->counters.count < RUNNER_COUNTERS_MAX)
        take_counter(plugin, message->subject, text, text + strlen(text) + 1);
    else if (message->type == RUNNER_STARTED)
        plugin->has_started = true;
    else if (message->type == RUNNER_FAILED && has_text)
        give_up(plugin, text_copy(text));
    else if (message->type == RUNNER_LACK && has_text && plugin->is_built_in)
        take_lack(plugin, text);
    else if (message->type == RUNNER_STOPPED)
        take_stop(plugin);
    else
        return false;
    return true;
}

/* Returns whether there was any. */
static bool take_input(struct plugin *plugin)
{
    ssize_t count = read(plugin->runner.fd, plugin->input + plugin->input_size,
                         sizeof(plugin->input) - plugin->input_size);
    uint64_t now_ns = clock_now_ns();
    struct runner_message message;
    size_t used = 0;

    if (count <= 0)
        return false;
    if (plugin->is_built_in && (size_t)count > INPUT_SIZE / 2)
        recorder_drain_within(plugin->recorder, BUSY_DRAIN_NS);
    plugin->input_size += (size_t)count;
    while (is_running(plugin) && plugin->input_size - used >= sizeof(message)) {
        memcpy(&message, plugin->input + used, sizeof(message));

        size_t size = sizeof(message) + message.text_size;
        bool fits = message.text_size <= RUNNER_TEXT_SIZE_MAX;
        if (fits && plugin->input_size - used < size)
            break;
        if (!fits ||
            !take_message(plugin, &message, plugin->input + used + sizeof(message), now_ns)) {
            give_up(plugin, text_copy("it wrote to a descriptor that is not its own"));
            return true;
        }
        used += size;
    }
    plugin->input_size -= used;
    memmove(plugin->input, plugin->input + used, plugin->input_size);
    return true;
}

/* Time in which the daemon did not run either, as in a suspended job, counts little. */
static void watch_for_hang(struct plugin *plugin)
{
    uint32_t call = plugin->runner.status->call;
    uint32_t call_count = plugin->runner.status->call_count;
    uint64_t now_ns = clock_now_ns();
    int timeout_s =
        call == RUNNER_IN_READ && !plugin->is_built_in ? READ_TIMEOUT_S : START_TIMEOUT_S;

    plugin->stuck_ns += MIN(now_ns - plugin->looked_ns, NS_PER_S);
    if (call_count != plugin->call_count || call == RUNNER_IDLE)
        plugin->stuck_ns = 0;
    plugin->call_count = call_count;
    plugin->looked_ns = now_ns;
    if (plugin->stuck_ns > (uint64_t)timeout_s * NS_PER_S)
        give_up(plugin, text_format("it hung for %d s %s, and was killed", timeout_s,
                                    describe_call(plugin)));
}

/* Returns whether it had anything to say. */
static bool attend(struct plugin *plugin)
{
    siginfo_t end;

    if (!is_running(plugin))
        return false;

    /* All that it wrote before its end is then in the pipe. */
    bool has_ended = runner_has_ended(&plugin->runner, &end);
    bool had_input = take_input(plugin);
    if (!is_running(plugin))
        return had_input;
    if (!has_ended)
        watch_for_hang(plugin);
    else if (!had_input && end.si_code == CLD_EXITED)
        give_up(plugin,
                text_format("it exited with code %d %s", end.si_status, describe_call(plugin)));
    else if (!had_input)
        give_up(plugin, text_format("it died of signal %d (%s) %s", end.si_status,
                                    strsignal(end.si_status), describe_call(plugin)));
    return had_input;
}

static void await_plugins(plugin_list *plugins, uint64_t time_ns, bool only_start)
{
    uint64_t deadline_ns = clock_now_ns() + time_ns;

    for (bool waiting = true; waiting && clock_now_ns() < deadline_ns;) {
        struct pollfd awaited = {.fd = -1, .events = POLLIN};
        bool had_input = false;

        waiting = false;
        array_for_each(plugin, plugins) {
            had_input |= attend(*plugin);
            if (is_running(*plugin) && !(only_start && (*plugin)->has_started)) {
                waiting = true;
                awaited.fd = (*plugin)->runner.fd;
            }
        }
        /* A pipe that was closed is always ready. */
        if (waiting && !had_input && poll(&awaited, 1, WAIT_STEP_MS) > 0 &&
            !(awaited.revents & POLLIN))
            poll(NULL, 0, WAIT_STEP_MS);
    }
}

/* Readers tell sources apart by name, and one file may be given twice. */
static Perfd__V1__Source *add_row(struct recorder *recorder, const struct plugin_option *option)
{
    Perfd__V1__Source *row = ledger_add(&recorder->ledger, LEDGER_SOURCES);
    const char *file = basename(option->path);
    int number = 1;

    row->state = PERFD__V1__SOURCE__STATE__ON;
    if (option->built_in) {
        ledger_set_text(row, &row->name, option->path);
        return row;
    }
    for (const struct plugin_option *other = recorder->options->plugins.items; other < option;
         other++)
        number += strcmp(basename(other->path), file) == 0;

    char *name =
        number > 1 ? text_format("plugin:%s#%d", file, number) : text_format("plugin:%s", file);
    ledger_set_text(row, &row->name, name);
    free(name);
    return row;
}

void *plugins_create(struct recorder *recorder, const struct plugin_option *options, size_t count)
{
    const char *folder = recorder->options->working_folder;
    plugin_list *plugins = memory_new(1, sizeof(*plugins));

    for (size_t i = 0; i < count; i++) {
        const struct plugin_option *option = &options[i];

        if (option->kind == PERFD_PLUGIN_REGIONS)
            continue;

        struct plugin *plugin = memory_new(1, sizeof(*plugin));
        plugin->recorder = recorder;
        plugin->row = add_row(recorder, option);
        plugin->is_built_in = option->built_in != NULL;
        plugin->looked_ns = clock_now_ns();
        array_append(plugins, plugin);

        int result = option->refusal ? 0 : runner_start(&plugin->runner, option, folder);
        if (option->refusal)
            give_up(plugin, text_copy(option->refusal));
        else if (result < 0)
            give_up(plugin, text_format("no process can be made for it: %s", strerror(-result)));
    }
    await_plugins(plugins, START_WAIT_NS, true);
    return plugins;
}

void plugins_dismiss(void *state, const char *reason)
{
    array_for_each(plugin, (plugin_list *)state) {
        if (is_running(*plugin))
            give_up(*plugin, text_copy(reason));
    }
}

static void *plugins_start(struct recorder *recorder)
{
    const struct daemon_options *options = recorder->options;

    return plugins_create(recorder, options->plugins.items, options->plugins.count);
}

static void plugins_drain(void *state, UNUSED uint64_t horizon_ns)
{
    array_for_each(plugin, (plugin_list *)state)
        attend(*plugin);
}

static void plugins_conclude(void *state)
{
    plugin_list *plugins = state;

    array_for_each(plugin, plugins) {
        if (is_running(*plugin))
            kill((*plugin)->runner.pid, RUNNER_STOP_SIGNAL);
    }
    await_plugins(plugins, STOP_WAIT_S * NS_PER_S, false);
    array_for_each(plugin, plugins) {
        if (is_running(*plugin))
            give_up(*plugin, text_format("%d s after the job's end it was still busy %s, and was "
                                         "killed",
                                         STOP_WAIT_S, describe_call(*plugin)));
    }
}

static void plugins_stop(void *state)
{
    plugin_list *plugins = state;

    array_for_each(plugin, plugins) {
        runner_destroy(&(*plugin)->runner);
        array_finish(&(*plugin)->counters);
        free(*plugin);
    }
    array_finish(plugins);
    free(plugins);
}

const struct source_type plugins_source = {
    .forks = true,
    .start = plugins_start,
    .drain = plugins_drain,
    .conclude = plugins_conclude,
    .stop = plugins_stop,
};
