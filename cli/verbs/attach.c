/* perfd attach: records processes that are running already, and leaves them as they were. */
#include <time.h>

#include "cli/attach/session.h"
#include "cli/verbs/brief.h"
#include "cli/verbs/verbs.h"
#include "shared/util/rank.h"

static const char help[] =
    "Usage: perfd attach [OPTIONS] [PID]...\n"
    "\n"
    "Records running processes of this node and their descendants, for --duration or\n"
    "until Ctrl-C. They run on as before.\n"
    "\n"
    "  perfd attach --duration 10s $(pgrep mpirun)\n"
    "  perfd attach --name lmp\n";

static void announce(const struct session *session)
{
    const struct options *options = session->options;

    array_for_each(counter, &options->daemon.counters) {
        if (counter->method == COUNTER_LACKING)
            log_line("cannot count %s: %s", counter->name, counter->reason);
    }
    if (!options->quiet && !options->duration_ns)
        log_line("Recording to %s; press Ctrl-C to detach.", session->job.keeps_copy
                                                                 ? job_folder_name(&session->job)
                                                                 : options->daemon.net.url);
}

static int attach(struct options *options, struct error *error)
{
    struct timespec delay = {(time_t)(options->delay_ns / NS_PER_S),
                             (long)(options->delay_ns % NS_PER_S)};
    struct session session;

    nanosleep(&delay, NULL);

    int result = session_init(&session, options, error);
    if (result == 0) {
        announce(&session);
        result = session_record(&session, error);
    }
    if (*session.delivery.warning)
        log_line("%s", session.delivery.warning);

    /* Under srun, there is one of these on each node. */
    bool prints_summary =
        result == 0 && !options->quiet && rank_from_environment(NULL, NULL).rank <= 0;
    if (prints_summary && options->daemon.net.url)
        brief_tell_delivery(&options->daemon.net, &session.delivery, NULL);
    else if (prints_summary)
        result = brief_tell(job_folder_name(&session.job), NULL, error);
    session_finish(&session);
    return result;
}

int verb_attach(int argc, char **argv)
{
    return verb_with_options(OPTIONS_OF_ATTACH, argv + MIN(argc, 1), help, attach);
}
