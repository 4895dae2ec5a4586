/* perfd collect: receives recordings from other nodes. */
#include <errno.h>
#include <signal.h>

#include "cli/verbs/verbs.h"
#include "daemon/collector/collector.h"

static const char help[] =
    "Usage: perfd collect --dir DIR [OPTIONS]\n"
    "\n"
    "Receives recordings while their jobs run, as DIR/NAME.perfd, until Ctrl-C. Once it\n"
    "is ready, DIR/" COLLECTOR_CONFIG_NAME " has all that a sender needs:\n"
    "\n"
    "  perfd collect --dir ~/profiles --listen :0 &\n"
    "  srun perfd-run --config ~/profiles/" COLLECTOR_CONFIG_NAME " -- ./app\n"
    "\n"
    "With --nats, jobs publish to NATS JetStream, and several collectors share them.\n";

static int collect(struct options *options, struct error *error)
{
    if (options->operands[0])
        return error_set(error, EINVAL, "'%s' is no option; for a folder, use --dir",
                         options->operands[0]);
    if (!options->collector.folder)
        return error_set(error, EINVAL, "give a folder, as in `perfd collect --dir profiles`");
    if (options->daemon.net.tls_key && !options->daemon.net.tls_cert)
        return error_set(error, EINVAL, "--tls-key needs --tls-cert");
    if (options->collector.nats && (options->collector.listen || options->collector.advertise))
        return error_set(error, EINVAL,
                         "--nats contradicts --listen and --advertise; drop one of them");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    options->collector.is_quiet = options->quiet;
    if (!options->collector.nats)
        return collector_listen(&options->collector, &options->daemon.net, error);

    struct net_options net = options->daemon.net;
    net.url = options->collector.nats;
    return collector_drain_nats(&options->collector, &net, error);
}

int verb_collect(int argc, char **argv)
{
    return verb_with_options(OPTIONS_OF_COLLECT, argv + MIN(argc, 1), help, collect);
}
