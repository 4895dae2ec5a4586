/* The daemon's loop: drain, write what is due, answer, and end after the job. */
#include "daemon/daemon.h"

#include <errno.h>
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "daemon/attach/adopt.h"
#include "daemon/attach/inject.h"
#include "daemon/server/server.h"
#include "daemon/sinks/file.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"
#include "shared/util/wait.h"

#define DESCRIPTORS_WANTED (1 << 20)
#define HEAP_BLOCK_MAX (512 * KIB)
#define HEAP_SLACK_MAX (8 * MIB)

static const int warning_signals[] = {DAEMON_WARNING_SIGNALS};

struct daemon {
    struct daemon_options options;
    struct event *signal_events[LENGTH(warning_signals)];
    struct event *glance_event;
    struct recorder *recorder;
    struct snapshots snapshots;
    struct server *server; /* Null when attached. */
    struct sink *remote;   /* The recorder's, if it streams. */
    bool was_warned;
    bool is_detaching;
};

static void show_warnings(struct recorder *recorder)
{
    while (recorder->shown_warnings < recorder->warnings.count)
        log_line("%s", recorder->warnings.items[recorder->shown_warnings++]);
}

static void raise_alarm(struct daemon *daemon)
{
    char *text = daemon->recorder->alarm;
    uint64_t count = snapshots_write_now(&daemon->snapshots, true);

    if (daemon->server)
        server_announce(daemon->server, text, count);
    else
        log_line("%s", text);
    daemon->recorder->alarm = NULL;
    free(text);
}

/* Whoever has given a wrong token should not learn of it only at the job's end. */
static void warn_of_collector(struct daemon *daemon)
{
    struct error warning;

    if (!daemon->remote || (daemon->server && !server_can_announce(daemon->server)) ||
        !remote_sink_take_warning(daemon->remote, &warning))
        return;
    if (daemon->server)
        server_announce(daemon->server, warning.text, 0);
    else
        log_line("%s", warning.text);
}

/* Puts the next glance a whole interval from now. */
static void plan_glance(struct daemon *daemon)
{
    struct timeval interval = wait_timeval(recorder_glance_interval_ns(daemon->recorder));

    event_add(daemon->glance_event, &interval);
}

static void on_drain(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct daemon *daemon = context;
    struct recorder *recorder = daemon->recorder;

    /* A segment that was sent before the horizon must be read with the samples from then. */
    recorder_take_horizon(recorder);
    if (daemon->server)
        server_poll(daemon->server);
    recorder_drain(recorder);
    plan_glance(daemon);
    if (daemon->is_detaching || (!recorder->processes.count && !recorder->handovers.count &&
                                 !(daemon->server && server_is_needed(daemon->server)))) {
        event_base_loopbreak(recorder->events);
        return;
    }
    if (recorder->alarm)
        raise_alarm(daemon);
    else if (daemon->was_warned)
        snapshots_write_now(&daemon->snapshots, true);
    else
        snapshots_write_if_due(&daemon->snapshots);
    daemon->was_warned = false;
    warn_of_collector(daemon);
    if (daemon->server)
        server_answer(daemon->server);
    else
        show_warnings(recorder);
}

static void on_glance(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct recorder *recorder = context;

    SOURCES_EACH(recorder, glance);
}

static void on_detach(UNUSED evutil_socket_t number, UNUSED short what, void *context)
{
    struct daemon *daemon = context;

    daemon->is_detaching = true;
    recorder_drain_within(daemon->recorder, 0);
}

static void on_warning_signal(UNUSED evutil_socket_t number, UNUSED short what, void *context)
{
    struct daemon *daemon = context;

    daemon->was_warned = true;
    recorder_drain_within(daemon->recorder, 0);
}

/* The job's soft limits were not meant for the daemon. Returns how large a file may be. */
static uint64_t prepare_process(void)
{
    kernel_raise_limit(RLIMIT_NOFILE, DESCRIPTORS_WANTED);
    kernel_raise_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
    kernel_raise_limit(RLIMIT_AS, RLIM_INFINITY);
    kernel_raise_limit(RLIMIT_CPU, RLIM_INFINITY);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Chunks and frames come and go all the time, and fresh pages cost more than filling them. */
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_MAX);
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK_MAX);
    /* Each further arena would reserve 64 MiB of address space. */
    mallopt(M_ARENA_MAX, 1);
    return kernel_raise_limit(RLIMIT_FSIZE, 0);
}

static struct event_base *create_event_base(void)
{
    struct event_config *config = memory_check(event_config_new());

    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK |
                                      EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NO_CACHE_TIME);

    struct event_base *events = event_base_new_with_config(config);
    event_config_free(config);
    return events;
}

static int start(struct daemon *daemon, const struct daemon_options *options,
                 event_callback_fn on_signal)
{
    struct utsname system = {0};

    /* Under `ulimit -f`, the other half is for the totals. */
    uint64_t file_bytes = prepare_process() / 2;
    daemon->options = *options;
    daemon->options.max_bytes = MIN(file_bytes, options->max_bytes);

    struct event_base *events = create_event_base();
    if (!events)
        return -ENOMEM;
    uname(&system);

    if (options->net.url)
        daemon->remote = remote_sink_create(&options->net, options->output, system.nodename);

    struct recorder *recorder = daemon->recorder =
        recorder_create(&daemon->options, events,
                        daemon->remote ?: file_sink_create(options->output, system.nodename));
    for (size_t i = 0; i < LENGTH(warning_signals); i++) {
        daemon->signal_events[i] =
            memory_check(evsignal_new(events, warning_signals[i], on_signal, daemon));
        event_add(daemon->signal_events[i], NULL);
    }
    recorder->drain_event = memory_check(evtimer_new(events, on_drain, daemon));
    daemon->glance_event = memory_check(event_new(events, -1, EV_PERSIST, on_glance, recorder));
    snapshots_init(&daemon->snapshots, recorder);
    recorder_expect_activity(recorder);
    return 0;
}

static void finish(struct daemon *daemon)
{
    struct recorder *recorder = daemon->recorder;
    struct event_base *events = recorder->events;

    event_free(daemon->glance_event);
    event_free(recorder->drain_event);
    recorder->drain_event = NULL;
    for (size_t i = 0; i < LENGTH(warning_signals); i++)
        event_free(daemon->signal_events[i]);
    recorder_destroy(recorder);
    event_base_free(events);
}

int daemon_run(const struct daemon_options *options, int listener)
{
    struct delivery delivery = {0};
    struct daemon daemon = {0};

    int result = start(&daemon, options, on_warning_signal);
    if (result < 0)
        return result;
    daemon.server = server_create(&daemon.snapshots, daemon.remote, listener);
    event_base_dispatch(daemon.recorder->events);
    server_stop_listening(daemon.server);
    snapshots_write_last(&daemon.snapshots);
    if (daemon.remote)
        remote_sink_finish(daemon.remote, &delivery);
    server_destroy(daemon.server, &delivery);
    finish(&daemon);
    return 0;
}

/* Leaves in `warning` why some processes go without, if others do not. */
static int inject(const struct attachment *attachment, struct error *warning, struct error *error)
{
    struct injection_outcome outcome;
    number_list pids = {0};

    adopt_list_trees(attachment->pids, &pids);
    inject_all(&pids, attachment->injected_library, &outcome);
    array_finish(&pids);
    if (!outcome.refused)
        return 0;
    if (!outcome.equipped || attachment->required_sources & 1U << SOURCE_MPI)
        return error_set(error, EPERM, "%s. Samples need no --inject.", outcome.first_refusal.text);
    error_set(warning, EPERM, "%zu of %zu processes have samples only; %s", outcome.refused,
              outcome.refused + outcome.equipped, outcome.first_refusal.text);
    return 0;
}

int daemon_attach(const struct daemon_options *options, const struct attachment *attachment,
                  struct error *error)
{
    struct timeval duration = wait_timeval(attachment->duration_ns);
    struct daemon_options own = *options;
    struct error warning = {""};
    struct daemon daemon = {0};

    if (options->injects && inject(attachment, &warning, error) < 0)
        return -EPERM;
    own.start_ns = clock_now_ns();

    int result = start(&daemon, &own, on_detach);
    if (result < 0)
        return error_set(error, -result, "cannot start recording: %s", strerror(-result));

    struct recorder *recorder = daemon.recorder;
    if (*warning.text)
        recorder_note(recorder, source_name(SOURCE_MPI), "%s", warning.text);
    adopt_trees(recorder, attachment->pids);
    result = adopt_check_sources(recorder, attachment->required_sources, error);
    if (result == 0) {
        if (attachment->duration_ns)
            event_base_once(recorder->events, -1, EV_TIMEOUT, on_detach, &daemon, &duration);
        event_base_dispatch(recorder->events);
        if (attachment->looks)
            SOURCES_EACH(recorder, look);
        while (recorder->processes.count)
            tasks_remove_process(recorder->processes.items[0]);
        recorder_take_horizon(recorder);
        snapshots_write_last(&daemon.snapshots);
        show_warnings(recorder);
        if (daemon.remote)
            remote_sink_finish(daemon.remote, attachment->delivery);
    }
    finish(&daemon);
    return result;
}
