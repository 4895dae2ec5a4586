/* Listens, tells senders where, and deals their connections out to the workers. */
#include <errno.h>
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/collector/collector.h"
#include "daemon/collector/credentials.h"
#include "daemon/collector/service.h"
#include "daemon/collector/worker.h"
#include "daemon/net/address.h"
#include "shared/util/file.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define WORKER_COUNT 16
#define STRANGERS_PER_WORKER 128
/* A worker's own, and those that it holds while it opens a file. */
#define DESCRIPTORS_PER_WORKER 10
#define ACCEPT_PAUSE_US 100000
#define DEFAULT_ADDRESS "127.0.0.1:0"
#define ADDRESS_KEY "send-to = " ADDRESS_SCHEME

struct listener {
    const struct collector_options *options;
    struct reception reception;
    struct credentials credentials;
    char *config_path;
    int lock_fd;
    int fd;
    ARRAY(struct worker *) workers;
    size_t accepted_count;
};

static int claim_folder(struct listener *listener, struct error *error)
{
    const char *folder = depot_path(listener->reception.depot);

    listener->config_path = text_format("%s/" COLLECTOR_CONFIG_NAME, folder);
    return service_claim_folder(folder, false, &listener->lock_fd, error);
}

static int bind_to(struct listener *listener, const struct address *address, struct error *error)
{
    char text[ADDRESS_TEXT_SIZE];
    struct addrinfo *list = NULL;

    int result = address_resolve(address, &list, error);
    if (result < 0)
        return result;
    address_spell(address, text);
    for (const struct addrinfo *each = list; each && listener->fd < 0; each = each->ai_next) {
        int fd = socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (fd >= 0 && bind(fd, each->ai_addr, each->ai_addrlen) == 0 && listen(fd, INT_MAX) == 0) {
            listener->fd = fd;
            break;
        }
        result = error_set(error, EIO, "cannot listen on %s: %s; %s", text, strerror(errno),
                           errno == EADDRNOTAVAIL ? "give --listen an address of this machine"
                                                  : "choose another port, or 0 for any");
        if (fd >= 0)
            close(fd);
    }
    freeaddrinfo(list);
    return listener->fd < 0 ? result : 0;
}

/* Running jobs look for a restarted collector where it was. */
static void recall_port(const struct listener *listener, struct address *address)
{
    char *text = file_read(listener->config_path, 64 * KIB, NULL);
    char *line = text ? strstr(text, ADDRESS_KEY) : NULL;
    struct address earlier;
    struct error ignored;

    if (line) {
        line[strcspn(line, "\r\n")] = '\0';
        if (address_parse(line + strlen(ADDRESS_KEY), &earlier, &ignored) == 0)
            memcpy(address->port, earlier.port, sizeof(earlier.port));
    }
    free(text);
}

/* Leaves in `address` where senders find it. */
static int open_socket(struct listener *listener, struct address *address, struct error *error)
{
    const struct collector_options *options = listener->options;
    struct utsname system = {0};
    struct address bound;

    if (address_parse(options->listen ?: DEFAULT_ADDRESS, address, error) < 0)
        return -EINVAL;
    if (!*address->host)
        snprintf(address->host, sizeof(address->host), "0.0.0.0");
    bound = *address;
    if (strcmp(address->port, "0") == 0)
        recall_port(listener, &bound);
    if (bind_to(listener, &bound, error) < 0 && bind_to(listener, address, error) < 0)
        return -EIO;
    address_of_socket(listener->fd, false, &bound);
    memcpy(address->port, bound.port, sizeof(bound.port));
    uname(&system);
    if (options->advertise || strcmp(bound.host, "0.0.0.0") == 0 || strcmp(bound.host, "::") == 0)
        snprintf(address->host, sizeof(address->host), "%s", options->advertise ?: system.nodename);
    return 0;
}

static int announce(const struct listener *listener, const struct address *address,
                    struct error *error)
{
    char place[ADDRESS_TEXT_SIZE];

    address_spell(address, place);

    char *settings = text_format(ADDRESS_KEY "%s\ntoken = \"%s\"\nfingerprint = %s\n", place,
                                 listener->credentials.token, listener->credentials.fingerprint);
    char *news = text_format("at " ADDRESS_SCHEME "%s%s, for up to %zu senders", place,
                             listener->options->listen ? "" : " (this machine only; see --listen)",
                             listener->reception.senders_max);
    int result = service_announce(depot_path(listener->reception.depot), settings,
                                  listener->options->is_quiet ? NULL : news, error);
    free(settings);
    free(news);
    return result;
}

/* A sender takes two descriptors. Strangers may have a quarter of all. */
static int start_workers(struct listener *listener, struct error *error)
{
    size_t limit = kernel_raise_limit(RLIMIT_NOFILE, 1 << 20);
    size_t count = MIN(MAX(limit / 8 / DESCRIPTORS_PER_WORKER, 1), WORKER_COUNT);
    size_t strangers = MIN(MAX(limit / 4 / count, 1), STRANGERS_PER_WORKER);
    size_t reserved = count * (DESCRIPTORS_PER_WORKER + strangers) + DESCRIPTORS_PER_WORKER;
    int result = 0;

    listener->reception.token = listener->credentials.token;
    listener->reception.senders_max =
        MIN(listener->options->senders_max, (limit - MIN(limit, reserved)) / 2);
    while (result == 0 && listener->workers.count < count) {
        struct worker *worker = NULL;

        result = worker_create(&listener->reception, listener->credentials.tls, strangers, &worker);
        if (result == 0)
            array_append(&listener->workers, worker);
    }
    if (!listener->workers.count)
        return error_set(error, EIO, "cannot start a thread: %s; raise `ulimit -u` and `ulimit -n`",
                         strerror(-result));
    return 0;
}

static void on_connection(evutil_socket_t listening, UNUSED short what, void *context)
{
    struct listener *listener = context;
    int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd >= 0)
        worker_adopt(listener->workers.items[listener->accepted_count++ % listener->workers.count],
                     fd);
    else if (errno != EAGAIN && errno != ECONNABORTED)
        usleep(ACCEPT_PAUSE_US);
}

static void on_signal(UNUSED evutil_socket_t number, UNUSED short what, void *events)
{
    event_base_loopbreak(events);
}

static int serve(struct listener *listener, const struct address *address, struct error *error)
{
    struct event_base *base = memory_check(event_base_new());
    ARRAY(struct event *) events = {0};
    sigset_t signals;

    array_append(&events,
                 event_new(base, listener->fd, EV_READ | EV_PERSIST, on_connection, listener));
    service_list_signals(&signals);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&signals, number) == 1)
            array_append(&events, evsignal_new(base, number, on_signal, base));
    }
    array_for_each(event, &events)
        event_add(memory_check(*event), NULL);

    int result = announce(listener, address, error);
    if (result == 0)
        event_base_dispatch(base);
    array_for_each(event, &events)
        event_free(*event);
    array_finish(&events);
    event_base_free(base);
    return result;
}

int collector_listen(const struct collector_options *options, const struct net_options *net,
                     struct error *error)
{
    struct listener listener = {options, .lock_fd = -1, .fd = -1};
    struct address address;

    int result = depot_create(options->folder, options->is_quiet, &listener.reception.depot, error);
    if (result < 0)
        return result;
    /* Each further arena would keep its own share of freed buffers. */
    mallopt(M_ARENA_MAX, 2);
    result = claim_folder(&listener, error);
    result = result
                 ?: credentials_init(&listener.credentials, depot_path(listener.reception.depot),
                                     net, error);
    result = result ?: open_socket(&listener, &address, error);
    result = result ?: start_workers(&listener, error);
    result = result ?: serve(&listener, &address, error);

    if (listener.fd >= 0)
        close(listener.fd);
    array_for_each(worker, &listener.workers)
        worker_destroy(*worker);
    array_finish(&listener.workers);
    credentials_finish(&listener.credentials);
    depot_destroy(listener.reception.depot);
    if (listener.lock_fd >= 0)
        close(listener.lock_fd);
    free(listener.config_path);
    return result;
}
