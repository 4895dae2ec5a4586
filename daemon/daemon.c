/* The daemon's loop: drain, write what is due, answer, and end after the job. */
#include "daemon/daemon.h"

#include <errno.h>
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "daemon/server.h"
#include "shared/util/memory.h"

#define DESCRIPTORS_WANTED (1 << 20)
#define HEAP_BLOCK_MAX (512 * KIB)
#define HEAP_SLACK_MAX (8 * MIB)

static const int warning_signals[] = {DAEMON_WARNING_SIGNALS};

struct daemon {
    struct recorder *recorder;
    struct snapshots snapshots;
    struct server *server;
    bool was_warned;
};

static void on_drain(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct daemon *daemon = context;
    struct recorder *recorder = daemon->recorder;

    /* A segment that was sent before the horizon must be read with the samples from then. */
    recorder_take_horizon(recorder);
    server_poll(daemon->server);
    recorder_drain(recorder);
    if (!recorder->processes.count && !recorder->handovers.count &&
        !server_is_needed(daemon->server)) {
        event_base_loopbreak(recorder->events);
        return;
    }
    if (daemon->was_warned)
        snapshots_write_now(&daemon->snapshots, true);
    else
        snapshots_write_if_due(&daemon->snapshots);
    daemon->was_warned = false;
    server_answer(daemon->server);
}

static void on_glance(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct recorder *recorder = context;

    SOURCES_EACH(recorder, glance);
}

static void on_warning_signal(UNUSED evutil_socket_t number, UNUSED short what, void *context)
{
    struct daemon *daemon = context;

    daemon->was_warned = true;
    recorder_drain_within(daemon->recorder, 0);
}

static rlim_t raise_limit(int resource, rlim_t wanted)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, wanted));
    setrlimit(resource, &limit);
    return limit.rlim_cur;
}

/* The job's soft limits were not meant for the daemon. Returns how large a file may be. */
static uint64_t prepare_process(void)
{
    raise_limit(RLIMIT_NOFILE, DESCRIPTORS_WANTED);
    raise_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
    raise_limit(RLIMIT_AS, RLIM_INFINITY);
    raise_limit(RLIMIT_CPU, RLIM_INFINITY);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Chunks and frames come and go all the time, and fresh pages cost more than filling them. */
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_MAX);
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK_MAX);
    /* Each further arena would reserve 64 MiB of address space. */
    mallopt(M_ARENA_MAX, 1);
    return raise_limit(RLIMIT_FSIZE, 0);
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

static void serve(struct daemon *daemon, int listener)
{
    struct recorder *recorder = daemon->recorder;
    struct event *signal_events[LENGTH(warning_signals)];

    for (size_t i = 0; i < LENGTH(warning_signals); i++) {
        signal_events[i] = memory_check(
            evsignal_new(recorder->events, warning_signals[i], on_warning_signal, daemon));
        event_add(signal_events[i], NULL);
    }
    recorder->drain_event = memory_check(evtimer_new(recorder->events, on_drain, daemon));

    struct event *glance_event =
        memory_check(event_new(recorder->events, -1, EV_PERSIST, on_glance, recorder));
    event_add(glance_event, &(struct timeval){.tv_usec = RECORDER_GLANCE_NS / NS_PER_US});
    snapshots_init(&daemon->snapshots, recorder);
    daemon->server = server_create(&daemon->snapshots, listener);
    recorder_expect_activity(recorder);
    event_base_dispatch(recorder->events);

    server_stop_listening(daemon->server);
    snapshots_write_last(&daemon->snapshots);
    server_destroy(daemon->server);
    event_free(glance_event);
    event_free(recorder->drain_event);
    recorder->drain_event = NULL;
    for (size_t i = 0; i < LENGTH(warning_signals); i++)
        event_free(signal_events[i]);
}

int daemon_run(const struct daemon_options *options, int listener)
{
    struct daemon_options limited = *options;
    struct utsname system = {0};

    /* Under `ulimit -f`, the other half is for the totals. */
    uint64_t file_bytes = prepare_process() / 2;
    limited.max_bytes = MIN(file_bytes, options->max_bytes);

    struct event_base *events = create_event_base();
    if (!events)
        return -ENOMEM;
    uname(&system);

    struct daemon daemon = {
        .recorder =
            recorder_create(&limited, events, file_sink_create(options->output, system.nodename)),
    };
    serve(&daemon, listener);
    recorder_destroy(daemon.recorder);
    event_base_free(events);
    return 0;
}
