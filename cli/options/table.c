/* The one table of options. The files beside it read their values. */
#include "cli/options/table.h"

#include <string.h>

#include "cli/options/instruments.h"
#include "cli/options/network.h"
#include "cli/options/recording.h"

#define OF_SENDING (OPTION_NOT_A_FACT | OPTION_FOR_SEND)
#define OF_BOTH_ENDS (OF_SENDING | OPTION_FOR_COLLECT)

const struct option_type option_types[] = {
    {"output", 'o', "DIR", NULL, option_set_output, OPTION_NOT_A_FACT,
     "The recording, in place of PROGRAM-JOB.perfd; %j is the job's key, %q{VAR} a variable"},
    {"force", 0, NULL, "off", option_set_force, OPTION_NOT_A_FACT,
     "Replace another job's recording in that folder"},
    {"label", 0, "KEY=VALUE", NULL, option_set_label, OPTION_MERGES | OPTION_NOT_A_FACT,
     "A fact for the job view; repeats"},
    {"with", 0, "LIST", "sample,regions,mpi,sched,cuda,openmp,node", option_set_with, OPTION_MERGES,
     "Sources to turn on"},
    {"without", 0, "LIST", NULL, option_set_without, OPTION_MERGES, "Sources to turn off"},
    {"require", 0, "LIST", NULL, option_set_require, OPTION_REPEATS,
     "Do not start the job unless these sources work"},
    {"rate", 0, "HZ", "199", option_set_rate, 0, "Samples per second of a thread's CPU time"},
    {"timeline", 0, "on|off", "on", option_set_timeline, 0, "Store each event, beside the totals"},
    {"timeline-ranks", 0, "LIST", "all", option_set_timeline_ranks, 0,
     "The ranks whose timeline is stored, such as 0,4-7"},
    {"budget", 0, "PERCENT|off", "2", option_set_budget, 0,
     "How much of a thread's time measuring may take"},
    {"lossless", 0, NULL, "off", option_set_lossless, 0,
     "Thin and drop nothing, even if the job must wait"},
    {"ring-size", 0, "SIZE", "1M", option_set_ring_size, 0, "Each thread's buffer for events"},
    {"max-size", 0, "SIZE", "2G", option_set_max_size, 0,
     "Past this size of a node's file, keep only the timeline's end"},
    {"start-paused", 0, NULL, "off", option_set_start_paused, OPTION_NEEDS_LAUNCH,
     "Record nothing before perfd_resume"},
    {"delay", 0, "TIME", NULL, option_set_delay, 0, "Start recording after this long"},
    {"duration", 0, "TIME", NULL, option_set_duration, 0, "Stop recording after this much more"},
    {"capture", 0, "REGION:FIRST-LAST", NULL, option_set_capture, OPTION_NEEDS_LAUNCH,
     "Record only during these calls of a region"},
    {"include", 0, "GLOB", NULL, option_set_include, OPTION_REPEATS,
     "Record only these functions and regions; repeats"},
    {"exclude", 0, "GLOB", NULL, option_set_exclude, OPTION_REPEATS,
     "Leave out these functions and regions; repeats"},
    {"max-depth", 0, "N", "0", option_set_max_depth, 0,
     "Leave out calls nested deeper than this; 0 for no limit"},
    {"symbols", 0, "BINARY=FILE", NULL, option_set_symbols, OPTION_REPEATS | OPTION_IS_PATH_PAIR,
     "A debug file or the output of nm, for a stripped program or library; repeats"},
    {"counters", 0, "LIST", NULL, option_set_counters, OPTION_REPEATS,
     "PAPI presets and native events to count; ALIAS=EVENT renames one"},
    {"gpu-counters", 0, "LIST", NULL, option_set_gpu_counters, OPTION_REPEATS,
     "CUPTI metrics to sample on the job's GPUs; ALIAS=METRIC renames one"},
    {"keep-gpu-counters", 0, NULL, "off", option_set_keep_gpu_counters, 0,
     "Go on sampling them when the job loads a profiler that may need them"},
    {"plugin", 0, "FILE[:ARGS]", NULL, option_set_plugin, OPTION_REPEATS,
     "A counter plugin, built with perfd_plugin.h; repeats"},
    {"probe", 0, "[LIBRARY:]GLOB", NULL, option_set_probe, OPTION_REPEATS,
     "Count and time these functions of an unmodified binary; needs root; repeats"},
    {"hang-after", 0, "TIME|off", "5m", option_set_hang_after, 0,
     "Warn once, and keep all stacks, when every rank on a node has waited in MPI for this long"},
    {"max-perf-events", 0, "N", "4096", option_set_max_perf_events, 0,
     "Past this many ranks times CPUs, sample thread by thread"},
    {"name", 0, "GLOB", NULL, option_set_name, OPTION_REPEATS | OPTION_OF_ATTACH,
     "Attach to your processes with this name; repeats"},
    {"slurm-job", 0, "ID", NULL, option_set_slurm_job, OPTION_OF_ATTACH,
     "Attach to this node's processes of a Slurm job, or of its step ID.STEP"},
    {"inject", 0, NULL, "off", option_set_inject, OPTION_OF_ATTACH,
     "Load the agent into the processes that use MPI, for their calls and bytes"},
    {"dir", 0, "DIR", NULL, option_set_dir, OPTION_OF_COLLECT, "Where the recordings go"},
    {"listen", 0, "HOST:PORT", NULL, option_set_listen, OPTION_OF_COLLECT,
     "With no host, on every network; port 0 is a free one (default: 127.0.0.1:0)"},
    {"advertise", 0, "HOST", NULL, option_set_advertise, OPTION_OF_COLLECT,
     "The name by which nodes reach this machine, if it is not its own"},
    {"max-senders", 0, "N", "16384", option_set_max_senders, OPTION_OF_COLLECT,
     "How many daemons may be connected at once"},
    {"nats", 0, "URL", NULL, option_set_nats, OPTION_OF_COLLECT,
     "Do not listen, but take recordings from JetStream at nats://HOST:PORT,..."},
    {"send-to", 0, "URL", NULL, option_set_send_to, OF_SENDING,
     "perfd://HOST:PORT or nats://HOST:PORT,... A job then keeps a local copy only with -o"},
    {"token", 0, "TEXT", NULL, option_set_token, OF_BOTH_ENDS | OPTION_IS_SECRET, NULL},
    {"token-file", 0, "FILE", NULL, option_set_token_file, OF_BOTH_ENDS | OPTION_IS_PATH,
     "Holds the collector's or NATS's token. In a config file it may stand itself, as `token`"},
    {"fingerprint", 0, "SHA256", NULL, option_set_fingerprint, OF_SENDING,
     "Trust the collector's certificate only if it has this one"},
    {"tls-ca", 0, "FILE", NULL, option_set_tls_ca, OF_BOTH_ENDS | OPTION_IS_PATH,
     "With no fingerprint, trust this authority; except for NATS, in place of the system's"},
    {"tls-cert", 0, "FILE", NULL, option_set_tls_cert, OF_BOTH_ENDS | OPTION_IS_PATH,
     "The certificate to show to NATS, or a listening collector's in place of its own"},
    {"tls-key", 0, "FILE", NULL, option_set_tls_key, OF_BOTH_ENDS | OPTION_IS_PATH,
     "Its key, unless that is in the same file"},
    {"nats-user", 0, "NAME", NULL, option_set_nats_user, OF_BOTH_ENDS,
     "The user for NATS, or the public half of an NKey"},
    {"nats-password", 0, "TEXT", NULL, option_set_nats_password, OF_BOTH_ENDS | OPTION_IS_SECRET,
     NULL},
    {"nats-password-file", 0, "FILE", NULL, option_set_nats_password_file,
     OF_BOTH_ENDS | OPTION_IS_PATH,
     "Holds that user's password. In a config file it may stand itself, as `nats-password`"},
    {"nats-creds", 0, "FILE", NULL, option_set_nats_creds, OF_BOTH_ENDS | OPTION_IS_PATH,
     "A .creds file for NATS, or the seed of an NKey"},
    {"spool-size", 0, "SIZE", "256M", option_set_spool_size, OPTION_NOT_A_FACT,
     "With no local copy, how much may wait under TMPDIR while the collector is away"},
    {"send-wait", 0, "TIME", "10s", option_set_send_wait, OF_SENDING,
     "At the end, how long to wait for a collector that is away"},
    {"config", 0, "FILE", NULL, NULL, OF_BOTH_ENDS | OPTION_IS_PATH, "Read options from this file"},
    {"quiet", 'q', NULL, "off", option_set_quiet, OF_BOTH_ENDS, "Print only warnings and errors"},
    {NULL, 0, NULL, NULL, NULL, 0, NULL},
};

const struct option_type *option_find(const char *name)
{
    for (const struct option_type *type = option_types; type->name; type++) {
        if (strcmp(type->name, name) == 0)
            return type;
    }
    return NULL;
}

bool option_is_of(const struct option_type *type, enum options_verb verb)
{
    if (verb == OPTIONS_OF_COLLECT)
        return type->traits & (OPTION_OF_COLLECT | OPTION_FOR_COLLECT);
    if (verb == OPTIONS_OF_SEND)
        return type->traits & OPTION_FOR_SEND;
    if (verb == OPTIONS_OF_RUN)
        return !(type->traits & (OPTION_OF_COLLECT | OPTION_OF_ATTACH));
    return !(type->traits & (OPTION_OF_COLLECT | OPTION_NEEDS_LAUNCH));
}

const char *option_nearest(const char *wrong)
{
    struct text_nearest nearest = {.wrong = wrong};

    for (const struct option_type *type = option_types; type->name; type++)
        text_nearest_consider(&nearest, type->name);
    return nearest.best;
}
