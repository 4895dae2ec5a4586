/* One descriptor stands for all buffers, and is not listened to between a wake-up and its drain. */
#include "daemon/sources/watch/wakeup.h"

#include <event2/event.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "shared/util/memory.h"
#include "shared/util/number.h"

/* Threads that share a CPU can get their samples all at once, so a small node hardly rests. */
#define REST_PER_BUFFER_NS (250 * NS_PER_US)
#define READY_BATCH 256

struct wakeup {
    struct recorder *recorder;
    int epoll_fd;
    struct event *event;
    bool has_come;
    uint64_t fill_ns;       /* Of the buffer that can fill fastest. */
    uint64_t rest_until_ns; /* No wake-up brings a drain before this. */
};

static void on_ready(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct wakeup *wakeup = context;

    wakeup->has_come = true;
    recorder_drain_within(wakeup->recorder, subtract_capped(wakeup->rest_until_ns, clock_now_ns()));
}

struct wakeup *wakeup_create(struct recorder *recorder)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);

    if (fd < 0)
        return NULL;

    struct wakeup *wakeup = memory_new(1, sizeof(*wakeup));
    *wakeup = (struct wakeup){recorder, fd, .fill_ns = UINT64_MAX};
    wakeup->event = memory_check(event_new(recorder->events, fd, EV_READ, on_ready, wakeup));
    event_add(wakeup->event, NULL);
    return wakeup;
}

void wakeup_destroy(struct wakeup *wakeup)
{
    if (!wakeup)
        return;
    event_free(wakeup->event);
    close(wakeup->epoll_fd);
    free(wakeup);
}

void wakeup_add(struct wakeup *wakeup, int fd, uint64_t fill_ns)
{
    /* By the edge, since the event of a thread that has ended stays ready. */
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};

    wakeup->fill_ns = MIN(wakeup->fill_ns, fill_ns);
    /* If the kernel refuses, drains still come by the clock, and what is lost is counted. */
    epoll_ctl(wakeup->epoll_fd, EPOLL_CTL_ADD, fd, &wanted);
}

void wakeup_begin_drain(struct wakeup *wakeup, uint64_t horizon_ns, size_t buffer_count)
{
    struct epoll_event ready[READY_BATCH];

    /* That leaves more than half of a buffer for a drain that comes late. */
    wakeup->rest_until_ns =
        horizon_ns + MIN(wakeup->fill_ns / 8 * 3, buffer_count * REST_PER_BUFFER_NS);
    if (!wakeup->has_come)
        return;
    wakeup->has_come = false;
    for (size_t taken = 0; taken < buffer_count; taken += READY_BATCH) {
        if (epoll_wait(wakeup->epoll_fd, ready, READY_BATCH, 0) < READY_BATCH)
            break;
    }
    event_add(wakeup->event, NULL);
}
