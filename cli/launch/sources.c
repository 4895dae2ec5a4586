/* Probes a job's sources, and puts the agent into its environment. */
#include "cli/launch/sources.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/launch/counters.h"
#include "cli/launch/cuda.h"
#include "cli/launch/gpu_counters.h"
#include "cli/launch/nvtx.h"
#include "daemon/daemon.h"
#include "daemon/sinks/link.h"
#include "daemon/sources/plugins/check.h"

int sources_check_options(struct daemon_options *options, struct error *error)
{
    if ((options->net.url && link_check(&options->net, error) < 0) ||
        plugins_check(options, error) < 0 || counters_check(options, error) < 0)
        return -EINVAL;
    return gpu_counters_check(&options->gpu_counters, error);
}

static bool is_required(const struct options *options, enum source_id id)
{
    return options->required_sources & 1U << id;
}

int sources_check_required(const struct options *options, enum source_id id, const char *reason,
                           struct error *error)
{
    if (!is_required(options, id))
        return 0;
    return error_set(error, ENOTSUP, "--require %s is not met: %s", source_name(id), reason);
}

void sources_init(struct sources *sources, struct options *options, const struct job *job)
{
    *sources = (struct sources){.options = options, .job = job};
}

void sources_finish(struct sources *sources)
{
    libraries_finish(&sources->libraries);
}

static int probe_agent(struct sources *sources, struct error *error)
{
    uint32_t wanted = sources->options->daemon.sources & SOURCES_OF_AGENT;
    struct error reason;

    if (!wanted)
        return 0;

    bool has_core = libraries_init(&sources->libraries, &reason) == 0;
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        if (!(wanted & 1U << id))
            continue;
        if (has_core && libraries_check_source(&sources->libraries, id, &reason) == 0)
            sources->preloaded |= 1U << id;
        else if (sources_check_required(sources->options, id, reason.text, error) < 0)
            return -ENOTSUP;
    }
    if (!has_core)
        job_warn(sources->job, reason.text, "regions and MPI calls are not recorded");
    return 0;
}

/* Whether the job will use a GPU is not known, so only --require looks for a driver. */
static int probe_cuda(struct sources *sources, struct error *error)
{
    struct options *options = sources->options;
    struct error *reason = &sources->cuda_refusal;

    if (!(options->daemon.sources & 1U << SOURCE_CUDA))
        return 0;
    if (!sources->libraries.core_folder)
        libraries_init(&sources->libraries, reason);
    if (cuda_check_module(&sources->libraries, reason) == 0 &&
        (!is_required(options, SOURCE_CUDA) || cuda_probe(reason) == 0))
        return 0;
    options->daemon.cuda_refusal = reason->text;
    return sources_check_required(options, SOURCE_CUDA, reason->text, error);
}

int sources_probe(struct sources *sources, struct error *error)
{
    const struct options *options = sources->options;
    struct error reason;

    if (is_required(options, SOURCE_SAMPLE) && daemon_probe_sampling(&reason) == SOURCE_OFF)
        return sources_check_required(options, SOURCE_SAMPLE, reason.text, error);
    if (is_required(options, SOURCE_SCHED) && daemon_probe_sched(&reason) == SOURCE_OFF)
        return sources_check_required(options, SOURCE_SCHED, reason.text, error);
    if (counters_check_required(options, error) < 0 || probe_agent(sources, error) < 0)
        return -ENOTSUP;
    return probe_cuda(sources, error);
}

/* Under an outer perfd-run on this node, that one has said it. */
void sources_warn_of_counters(const struct sources *sources)
{
    array_for_each(counter, &sources->options->daemon.counters) {
        if (counter->method != COUNTER_LACKING || sources->job->outer_is_here)
            continue;

        char *cause = text_format("cannot count %s: %s", counter->name, counter->reason);
        job_warn(sources->job, cause, "the job runs without it");
        free(cause);
    }
}

void sources_export_settings(const struct daemon_options *options)
{
    const struct agent_settings *agent = &options->agent;
    char *value = text_format("%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
                              ",%" PRIu64 ",%s,%s",
                              agent->flags, agent->ring_bytes, agent->budget_ppm,
                              agent->window_start_ns, agent->window_end_ns, agent->capture_first,
                              agent->capture_last, agent->socket, agent->capture_region);

    setenv(AGENT_SETTINGS_VARIABLE, value, 1);
    free(value);
    counters_export(options);
}

void sources_export_libraries(const struct sources *sources)
{
    const struct daemon_options *options = &sources->options->daemon;

    if (sources->preloaded & 1U << SOURCE_REGIONS && !nvtx_export(&sources->libraries))
        job_warn(sources->job, NVTX_VARIABLE " names another tool",
                 "NVTX ranges go to that one; unset it to record them");
    if (options->sources & 1U << SOURCE_CUDA && !options->cuda_refusal)
        cuda_export(&sources->libraries);
    if (sources->preloaded)
        libraries_preload(&sources->libraries, sources->preloaded);
}
