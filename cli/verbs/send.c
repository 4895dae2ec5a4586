/* perfd send: delivers recordings that are on disk. */
#include <errno.h>
#include <string.h>

#include "cli/profile/load.h"
#include "cli/render/words.h"
#include "cli/verbs/verbs.h"
#include "daemon/sinks/courier.h"
#include "shared/segment/clock.h"

#define WAIT_MIN_NS NS_PER_S

static const char help[] =
    "Usage: perfd send [OPTIONS] RECORDING...\n"
    "\n"
    "Delivers recordings to a collector, which stores only what it lacks. They stay\n"
    "where they are.\n"
    "\n"
    "  perfd send lmp-4711.0.perfd --config ~/profiles/collector.conf\n";

struct outcome {
    uint64_t bytes;
    char folder[PATH_MAX];
    bool is_unreachable; /* No other file would fare better. */
};

/* It waits for as long as receipts keep coming. */
static int deliver(struct courier *courier, const struct net_options *net, struct outcome *outcome,
                   struct error *error)
{
    struct courier_status status = {0};
    bool has_arrived;
    uint64_t next;

    do {
        next = status.receipt.next;
        has_arrived = courier_deliver(courier, clock_now_ns() + MAX(net->wait_ns, WAIT_MIN_NS));
        courier_read_status(courier, &status);
    } while (!has_arrived && !status.is_refused && status.receipt.next > next);
    outcome->bytes += status.sent_bytes;
    outcome->is_unreachable = !has_arrived;
    memcpy(outcome->folder, status.receipt.folder, sizeof(outcome->folder));
    if (!has_arrived)
        return error_set(error, EIO, "cannot send to %s: %s", net->url, status.failure.text);
    if (status.has_left_hole)
        log_line("some frames are neither here nor at %s, so its copy lacks them", net->url);
    return 0;
}

static int send_file(const char *path, const struct net_options *net, struct outcome *outcome,
                     struct error *error)
{
    char *folder = text_format("%.*s.", (int)(basename(path) - path), path);
    char *absolute = realpath(folder, NULL);
    struct spool *spool = NULL;

    int result = spool_open(path, &spool, error);
    if (result == 0) {
        struct courier *courier = courier_create(net, absolute ?: folder, spool);

        result = deliver(courier, net, outcome, error);
        courier_destroy(courier);
    }
    free(absolute);
    free(folder);
    return result;
}

/* One file that cannot be read does not keep the others back. */
static int send_recording(const char *recording, const struct options *options, struct error *error)
{
    struct outcome outcome = {0};
    text_list paths = {0};
    size_t failed = 0;

    int result = load_list_files(recording, &paths, error);
    for (size_t i = 0; result == 0 && i < paths.count; i++) {
        result = send_file(paths.items[i], &options->daemon.net, &outcome, error);
        if (result < 0 && !outcome.is_unreachable) {
            log_line("%s", error->text);
            failed++;
            result = 0;
        }
    }
    if (result == 0 && failed)
        result = error_set(error, EIO, "%zu of the %zu files of %s were not sent", failed,
                           paths.count, recording);
    if (result == 0 && !options->quiet && link_find_type(options->daemon.net.url)->count_stored)
        log_line("%s has arrived at %s, for a collector to store.", recording,
                 options->daemon.net.url);
    else if (result == 0 && !options->quiet)
        log_line("%s has arrived at %s%s%s; %s of it was new there.", recording,
                 options->daemon.net.url, *outcome.folder ? ", as " : "", outcome.folder,
                 words_bytes(outcome.bytes).text);
    text_list_finish(&paths);
    return result < 0 ? -EIO : 0;
}

static int send_all(struct options *options, struct error *error)
{
    if (!options->operands[0])
        return error_set(error, EINVAL,
                         "name a recording, as in `perfd send app.perfd --config "
                         "DIR/collector.conf`");
    if (!options->daemon.net.url)
        return error_set(error, EINVAL,
                         "say where to: give the collector's collector.conf with --config, or use "
                         "--send-to");

    int result = link_check(&options->daemon.net, error);
    for (char **recording = options->operands; result == 0 && *recording; recording++)
        result = send_recording(*recording, options, error);
    return result;
}

int verb_send(int argc, char **argv)
{
    return verb_with_options(OPTIONS_OF_SEND, argv + MIN(argc, 1), help, send_all);
}
