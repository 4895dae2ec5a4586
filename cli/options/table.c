/* The one table of options, and how each value is read. */
#include "cli/options/table.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/options/network.h"
#include "cli/options/pattern.h"

#define RATE_MAX_HZ 10000
#define PLUGINS_MAX 16
#define PROBES_MAX 256
#define PPM_PER_PERCENT 10000

static int parse_switch(const char *text, bool *on, struct error *error)
{
    static const char *const spellings[] = {"on", "off", "true", "false", "yes", "no", "1", "0"};

    for (size_t i = 0; i < LENGTH(spellings); i++) {
        if (strcasecmp(text, spellings[i]) == 0) {
            *on = i % 2 == 0;
            return 0;
        }
    }
    return error_set(error, EINVAL, "'%s' is neither on nor off", text);
}

static int parse_flag(const char *text, uint64_t *flags, enum agent_flag flag, struct error *error)
{
    bool on = false;
    int result = parse_switch(text, &on, error);

    *flags = on ? *flags | flag : *flags & ~(uint64_t)flag;
    return result;
}

static int parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *number,
                        struct error *error)
{
    uint64_t count;

    if (quantity_parse_count(text, &count, error) < 0 || count < min || count > max)
        return error_set(error, EINVAL, "'%s' is not a whole number from %" PRIu32 " to %" PRIu32,
                         text, min, max);
    *number = (uint32_t)count;
    return 0;
}

static int parse_source(const char *name, uint32_t *sources, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};
    char known[256] = "";
    size_t used = 0;

    if (strcasecmp(name, "counters") == 0) {
        *sources |= REQUIRED_COUNTERS;
        return 0;
    }
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        if (strcasecmp(name, source_name(id)) == 0) {
            *sources |= 1U << id;
            return 0;
        }
        text_nearest_consider(&nearest, source_name(id));
        used += (size_t)snprintf(known + used, sizeof(known) - used, "%s%s", id ? ", " : "",
                                 source_name(id));
    }
    if (nearest.best)
        return error_set(error, EINVAL, "unknown source '%s'; did you mean %s?", name,
                         nearest.best);
    return error_set(error, EINVAL, "unknown source '%s'; the sources are %s", name, known);
}

int option_parse_sources(const char *text, uint32_t *sources, struct error *error)
{
    text_list names = {0};

    *sources = 0;
    text_split(&names, text, ',');
    int result = names.count ? 0 : parse_source(text, sources, error);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = parse_source(names.items[i], sources, error);
    text_list_finish(&names);
    return result;
}

static int set_output(struct options *options, const char *value, struct error *error)
{
    free(options->output);
    options->output = text_copy(value);
    return pattern_check(value, error);
}

static int set_force(struct options *options, const char *value, struct error *error)
{
    return parse_switch(value, &options->force, error);
}

static int set_label(struct options *options, const char *value, struct error *error)
{
    size_t key_length = strcspn(value, "=");

    if (key_length == 0 || !value[key_length])
        return error_set(error, EINVAL, "'%s' is not KEY=VALUE, such as mesh=fine", value);

    char *label = text_format("label.%s", value);
    array_for_each(fact, &options->daemon.facts) {
        if (strncmp(*fact, label, strcspn(label, "=") + 1) == 0) {
            free(*fact);
            *fact = label;
            return 0;
        }
    }
    array_append(&options->daemon.facts, label);
    return 0;
}

static int parse_switched_sources(const char *text, uint32_t *sources, struct error *error)
{
    int result = option_parse_sources(text, sources, error);

    if (result == 0 && *sources & REQUIRED_COUNTERS)
        return error_set(error, EINVAL, "counters are chosen with --counters");
    return result;
}

static int set_with(struct options *options, const char *value, struct error *error)
{
    uint32_t sources;
    int result = parse_switched_sources(value, &sources, error);

    options->daemon.sources |= sources;
    return result;
}

static int set_without(struct options *options, const char *value, struct error *error)
{
    uint32_t sources;
    int result = parse_switched_sources(value, &sources, error);

    options->daemon.sources &= ~sources;
    return result;
}

static int set_require(struct options *options, const char *value, struct error *error)
{
    uint32_t sources;
    int result = option_parse_sources(value, &sources, error);

    options->required_sources |= sources;
    return result;
}

static int set_rate(struct options *options, const char *value, struct error *error)
{
    return parse_number(value, 1, RATE_MAX_HZ, &options->daemon.rate_hz, error);
}

static int set_timeline(struct options *options, const char *value, struct error *error)
{
    return parse_switch(value, &options->daemon.timeline, error);
}

static int set_timeline_ranks(struct options *options, const char *value, struct error *error)
{
    array_finish(&options->daemon.timeline_ranks);
    if (strcasecmp(value, "all") == 0)
        return 0;
    return rank_list_parse(value, &options->daemon.timeline_ranks, error);
}

static int set_budget(struct options *options, const char *value, struct error *error)
{
    char *end;
    double ppm = strtod(value, &end) * PPM_PER_PERCENT + 0.5;
    bool decimal = end == value + strspn(value, "0123456789.");

    end += strspn(end, " ");
    if (strcasecmp(value, "off") == 0)
        options->daemon.agent.budget_ppm = 0;
    else if (decimal && (!*end || strcmp(end, "%") == 0) && ppm >= 1 &&
             ppm < 100 * PPM_PER_PERCENT + 1)
        options->daemon.agent.budget_ppm = (uint64_t)ppm;
    else
        return error_set(error, EINVAL, "'%s' is neither off nor a percentage above 0, up to 100",
                         value);
    return 0;
}

static int set_lossless(struct options *options, const char *value, struct error *error)
{
    return parse_flag(value, &options->daemon.agent.flags, AGENT_LOSSLESS, error);
}

static int set_ring_size(struct options *options, const char *value, struct error *error)
{
    uint64_t bytes;
    uint64_t rounded = AGENT_RING_BYTES_MIN;

    if (quantity_parse_size(value, &bytes, error) < 0)
        return -EINVAL;
    if (bytes < AGENT_RING_BYTES_MIN || bytes > AGENT_RING_BYTES_MAX)
        return error_set(error, EINVAL, "'%s' is not a size from %" PRIu64 "K to %" PRIu64 "G",
                         value, AGENT_RING_BYTES_MIN / KIB, AGENT_RING_BYTES_MAX / GIB);
    while (rounded < bytes)
        rounded *= 2;
    options->daemon.agent.ring_bytes = rounded;
    return 0;
}

static int set_max_size(struct options *options, const char *value, struct error *error)
{
    if (quantity_parse_size(value, &options->daemon.max_bytes, error) < 0)
        return -EINVAL;
    if (options->daemon.max_bytes < KIB)
        return error_set(error, EINVAL, "'%s' is less than 1K; give a size such as 500M", value);
    return 0;
}

static int set_start_paused(struct options *options, const char *value, struct error *error)
{
    return parse_flag(value, &options->daemon.agent.flags, AGENT_START_PAUSED, error);
}

static int set_delay(struct options *options, const char *value, struct error *error)
{
    return quantity_parse_time(value, &options->delay_ns, error);
}

static int set_hang_after(struct options *options, const char *value, struct error *error)
{
    options->daemon.hang_ns = 0;
    return strcasecmp(value, "off") == 0
               ? 0
               : quantity_parse_time(value, &options->daemon.hang_ns, error);
}

static int set_duration(struct options *options, const char *value, struct error *error)
{
    if (quantity_parse_time(value, &options->duration_ns, error) < 0)
        return -EINVAL;
    if (options->duration_ns == 0)
        return error_set(error, EINVAL, "'%s' would record nothing; give a time such as 30s",
                         value);
    return 0;
}

/* "100-110", or "100" alone. */
static bool parse_calls(const char *text, uint64_t *first, uint64_t *last)
{
    struct error ignored;
    char *first_text = text_copy(text);
    char *dash = strchr(first_text, '-');

    if (dash)
        *dash = '\0';
    bool valid = quantity_parse_count(first_text, first, &ignored) == 0 &&
                 quantity_parse_count(dash ? dash + 1 : first_text, last, &ignored) == 0;
    free(first_text);
    return valid && *first >= 1 && *first <= *last;
}

static int set_capture(struct options *options, const char *value, struct error *error)
{
    struct agent_settings *agent = &options->daemon.agent;
    const char *colon = strrchr(value, ':');

    if (!colon || colon == value ||
        !parse_calls(colon + 1, &agent->capture_first, &agent->capture_last))
        return error_set(error, EINVAL,
                         "'%s' is not REGION:FIRST-LAST, such as step:100-110; calls count from 1",
                         value);
    if (colon - value >= AGENT_CAPTURE_NAME_MAX)
        return error_set(error, EINVAL, "the region's name is longer than %d bytes",
                         AGENT_CAPTURE_NAME_MAX - 1);
    snprintf(agent->capture_region, sizeof(agent->capture_region), "%.*s", (int)(colon - value),
             value);
    return 0;
}

static int set_include(struct options *options, const char *value, struct error *error UNUSED)
{
    array_append(&options->daemon.include, text_copy(value));
    return 0;
}

static int set_exclude(struct options *options, const char *value, struct error *error UNUSED)
{
    array_append(&options->daemon.exclude, text_copy(value));
    return 0;
}

static int set_symbols(struct options *options, const char *value, struct error *error)
{
    size_t length = strcspn(value, "=");

    if (length == 0 || !value[length] || !value[length + 1])
        return error_set(error, EINVAL, "'%s' is not BINARY=FILE, such as app=app.debug", value);
    array_append(&options->daemon.symbols, text_copy(value));
    return 0;
}

static int set_max_depth(struct options *options, const char *value, struct error *error)
{
    return parse_number(value, 0, INT32_MAX, &options->daemon.max_depth, error);
}

static int set_max_perf_events(struct options *options, const char *value, struct error *error)
{
    return parse_number(value, 0, INT32_MAX, &options->daemon.max_perf_events, error);
}

static int set_counters(struct options *options, const char *value, struct error *error)
{
    text_list names = {0};
    int result = 0;

    text_split(&names, value, ',');
    if (!names.count)
        result =
            error_set(error, EINVAL, "'%s' names no counter; see `perfd list counters`", value);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        if (options->daemon.counters.count == COUNTERS_MAX)
            result = error_set(error, EINVAL, "'%s' is one too many; give at most %d counters",
                               names.items[i], COUNTERS_MAX);
        else
            snprintf(array_push(&options->daemon.counters)->event, COUNTER_NAME_SIZE, "%s",
                     names.items[i]);
    }
    text_list_finish(&names);
    return result;
}

static int add_gpu_counter(struct gpu_counter_options *counters, const char *text,
                           struct error *error)
{
    int length = (int)strcspn(text, "=");
    const char *metric = text[length] ? text + length + 1 : text;

    if (counters->count == GPU_COUNTERS_MAX)
        return error_set(error, EINVAL, "'%s' is one too many; give at most %d GPU counters", text,
                         GPU_COUNTERS_MAX);
    if (!length || !*metric || length >= GPU_COUNTER_NAME_SIZE ||
        strlen(metric) >= GPU_COUNTER_NAME_SIZE)
        return error_set(error, EINVAL,
                         "'%s' is neither METRIC nor ALIAS=METRIC, of under %d characters each",
                         text, GPU_COUNTER_NAME_SIZE);

    struct gpu_counter *counter = &counters->items[counters->count++];
    snprintf(counter->name, sizeof(counter->name), "%.*s", length, text);
    snprintf(counter->metric, sizeof(counter->metric), "%s", metric);
    for (const struct gpu_counter *other = counters->items; other < counter; other++) {
        if (strcmp(other->name, counter->name) == 0 || strcmp(other->metric, metric) == 0)
            return error_set(error, EINVAL, "'%s' repeats a name or a metric; drop or rename it",
                             text);
    }
    return 0;
}

static int set_gpu_counters(struct options *options, const char *value, struct error *error)
{
    text_list names = {0};
    int result = 0;

    text_split(&names, value, ',');
    if (!names.count)
        result =
            error_set(error, EINVAL, "'%s' names no counter; see `perfd list gpu-counters`", value);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = add_gpu_counter(&options->daemon.gpu_counters, names.items[i], error);
    text_list_finish(&names);
    return result;
}

static int set_keep_gpu_counters(struct options *options, const char *value, struct error *error)
{
    return parse_switch(value, &options->daemon.gpu_counters.keeps, error);
}

static int set_plugin(struct options *options, const char *value, struct error *error)
{
    int length = (int)strcspn(value, ":");

    if (length == 0)
        return error_set(error, EINVAL, "'%s' is not FILE[:ARGS], such as ./power.so:0", value);
    if (options->daemon.plugins.count == PLUGINS_MAX)
        return error_set(error, EINVAL, "'%s' is one too many; give at most %d plugins", value,
                         PLUGINS_MAX);
    *array_push(&options->daemon.plugins) = (struct plugin_option){
        .path = text_format("%.*s", length, value),
        .arguments = text_copy(value + length + (value[length] == ':')),
    };
    return 0;
}

/* The colons of C++'s "::", and those in brackets, belong to the glob. */
static const char *find_library_end(const char *text)
{
    const char *colon = text + strcspn(text, ":[");

    return colon[0] == ':' && colon[1] != ':' ? colon : NULL;
}

static int set_probe(struct options *options, const char *value, struct error *error)
{
    const char *colon = find_library_end(value);

    if (colon == value || (colon && !colon[1]))
        return error_set(error, EINVAL, "'%s' is not [LIBRARY:]GLOB, such as 'libm:cos*'", value);
    if (options->daemon.probes.count == PROBES_MAX)
        return error_set(error, EINVAL, "'%s' is one too many; give at most %d globs", value,
                         PROBES_MAX);

    char *library = colon ? text_format("%.*s", (int)(colon - value), value) : NULL;
    char *path = library && strchr(library, '/') ? realpath(library, NULL) : NULL;
    if (path)
        free(library);
    *array_push(&options->daemon.probes) =
        (struct probe_option){path ?: library, text_copy(colon ? colon + 1 : value)};
    options->daemon.sources |= 1U << SOURCE_PROBE;
    return 0;
}

static int set_quiet(struct options *options, const char *value, struct error *error)
{
    return parse_switch(value, &options->quiet, error);
}

static int set_name(struct options *options, const char *value, UNUSED struct error *error)
{
    array_append(&options->names, text_copy(value));
    return 0;
}

static int set_inject(struct options *options, const char *value, struct error *error)
{
    return parse_switch(value, &options->daemon.injects, error);
}

static int set_slurm_job(struct options *options, const char *value, struct error *error)
{
    if (value[strspn(value, "0123456789._")])
        return error_set(error, EINVAL, "'%s' is no job id; `squeue --me` lists yours", value);
    free(options->slurm_job);
    options->slurm_job = text_copy(value);
    return 0;
}

static int set_max_senders(struct options *options, const char *value, struct error *error)
{
    return parse_number(value, 1, 1000000, &options->collector.senders_max, error);
}

#define OF_SENDING (OPTION_NOT_A_FACT | OPTION_FOR_SEND)
#define OF_BOTH_ENDS (OF_SENDING | OPTION_FOR_COLLECT)

const struct option_type option_types[] = {
    {"output", 'o', "DIR", NULL, set_output, OPTION_NOT_A_FACT,
     "The recording, in place of PROGRAM-JOB.perfd; %j is the job's key, %q{VAR} a variable"},
    {"force", 0, NULL, "off", set_force, OPTION_NOT_A_FACT,
     "Replace another job's recording in that folder"},
    {"label", 0, "KEY=VALUE", NULL, set_label, OPTION_MERGES | OPTION_NOT_A_FACT,
     "A fact for the job view; repeats"},
    {"with", 0, "LIST", "sample,regions,mpi,sched,cuda,openmp,node", set_with, OPTION_MERGES,
     "Sources to turn on"},
    {"without", 0, "LIST", NULL, set_without, OPTION_MERGES, "Sources to turn off"},
    {"require", 0, "LIST", NULL, set_require, OPTION_REPEATS,
     "Do not start the job unless these sources work"},
    {"rate", 0, "HZ", "199", set_rate, 0, "Samples per second of a thread's CPU time"},
    {"timeline", 0, "on|off", "on", set_timeline, 0, "Store each event, beside the totals"},
    {"timeline-ranks", 0, "LIST", "all", set_timeline_ranks, 0,
     "The ranks whose timeline is stored, such as 0,4-7"},
    {"budget", 0, "PERCENT|off", "2", set_budget, 0,
     "How much of a thread's time measuring may take"},
    {"lossless", 0, NULL, "off", set_lossless, 0,
     "Thin and drop nothing, even if the job must wait"},
    {"ring-size", 0, "SIZE", "1M", set_ring_size, 0, "Each thread's buffer for events"},
    {"max-size", 0, "SIZE", "2G", set_max_size, 0,
     "Past this size of a node's file, keep only the timeline's end"},
    {"start-paused", 0, NULL, "off", set_start_paused, 0, "Record nothing before perfd_resume"},
    {"delay", 0, "TIME", NULL, set_delay, 0, "Start recording after this long"},
    {"duration", 0, "TIME", NULL, set_duration, 0, "Stop recording after this much more"},
    {"capture", 0, "REGION:FIRST-LAST", NULL, set_capture, 0,
     "Record only during these calls of a region"},
    {"include", 0, "GLOB", NULL, set_include, OPTION_REPEATS,
     "Record only these functions and regions; repeats"},
    {"exclude", 0, "GLOB", NULL, set_exclude, OPTION_REPEATS,
     "Leave out these functions and regions; repeats"},
    {"max-depth", 0, "N", "0", set_max_depth, 0,
     "Leave out calls nested deeper than this; 0 for no limit"},
    {"symbols", 0, "BINARY=FILE", NULL, set_symbols, OPTION_REPEATS | OPTION_IS_PATH_PAIR,
     "A debug file or the output of nm, for a stripped program or library; repeats"},
    {"counters", 0, "LIST", NULL, set_counters, OPTION_REPEATS,
     "PAPI presets and native events to count; ALIAS=EVENT renames one"},
    {"gpu-counters", 0, "LIST", NULL, set_gpu_counters, OPTION_REPEATS,
     "CUPTI metrics to sample on the job's GPUs; ALIAS=METRIC renames one"},
    {"keep-gpu-counters", 0, NULL, "off", set_keep_gpu_counters, 0,
     "Go on sampling them when the job loads a profiler that may need them"},
    {"plugin", 0, "FILE[:ARGS]", NULL, set_plugin, OPTION_REPEATS,
     "A counter plugin, built with perfd_plugin.h; repeats"},
    {"probe", 0, "[LIBRARY:]GLOB", NULL, set_probe, OPTION_REPEATS,
     "Count and time these functions of an unmodified binary; needs root; repeats"},
    {"hang-after", 0, "TIME|off", "5m", set_hang_after, 0,
     "Warn once, and keep all stacks, when every rank on a node has waited in MPI for this long"},
    {"max-perf-events", 0, "N", "4096", set_max_perf_events, 0,
     "Past this many ranks times CPUs, sample thread by thread"},
    {"name", 0, "GLOB", NULL, set_name, OPTION_REPEATS | OPTION_OF_ATTACH,
     "Attach to your processes with this name; repeats"},
    {"slurm-job", 0, "ID", NULL, set_slurm_job, OPTION_OF_ATTACH,
     "Attach to this node's processes of a Slurm job, or of its step ID.STEP"},
    {"inject", 0, NULL, "off", set_inject, OPTION_OF_ATTACH,
     "Load the agent into the processes that use MPI, for their calls and bytes"},
    {"dir", 0, "DIR", NULL, option_set_dir, OPTION_OF_COLLECT, "Where the recordings go"},
    {"listen", 0, "HOST:PORT", NULL, option_set_listen, OPTION_OF_COLLECT,
     "With no host, on every network; port 0 is a free one (default: 127.0.0.1:0)"},
    {"advertise", 0, "HOST", NULL, option_set_advertise, OPTION_OF_COLLECT,
     "The name by which nodes reach this machine, if it is not its own"},
    {"max-senders", 0, "N", "16384", set_max_senders, OPTION_OF_COLLECT,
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
    {"quiet", 'q', NULL, "off", set_quiet, OF_BOTH_ENDS, "Print only warnings and errors"},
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
    return !(type->traits & OPTION_OF_COLLECT) &&
           (verb != OPTIONS_OF_RUN || !(type->traits & OPTION_OF_ATTACH));
}

const char *option_nearest(const char *wrong)
{
    struct text_nearest nearest = {.wrong = wrong};

    for (const struct option_type *type = option_types; type->name; type++)
        text_nearest_consider(&nearest, type->name);
    return nearest.best;
}
