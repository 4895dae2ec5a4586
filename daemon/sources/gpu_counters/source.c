/* Runs the sampler of GPU counters, tells it which GPUs are the job's, and when to give way. */
#include <string.h>
#include <sys/mman.h>

#include "daemon/job/describe.h"
#include "daemon/recorder.h"
#include "daemon/sources/gpu_counters/sampler.h"
#include "daemon/sources/plugins/source.h"
#include "shared/util/memory.h"

#define VISIBLE_VARIABLE "CUDA_VISIBLE_DEVICES"
/* For processes whose new mappings no perf event reports. */
#define MAPPINGS_INTERVAL_NS NS_PER_S

struct gpu_counters {
    struct recorder *recorder;
    struct gpu_wishes *wishes;
    struct plugin_option option;
    void *plugins;
    uint32_t devices_seen;
    bool gives_way;
    uint64_t mappings_due_ns;
};

/* A tool that reads a GPU's counters loads one of these. Tracing alone does not need them. */
static const struct profiler_file {
    const char *name;
    const char *linked_by; /* A library with which it comes, though no counter is read. */
} profiler_files[] = {
    {"libnvperf_host", "libtorch_cpu"},
    {"libnvperf_target", NULL},
    {"libcuda-injection.so", NULL},
};

static void add_wish(struct gpu_wishes *wishes, const char *name)
{
    uint32_t count = wishes->count;

    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(wishes->names[i], name) == 0)
            return;
    }
    if (count == GPU_WISHES_MAX || strlen(name) >= GPU_WISH_SIZE)
        return;
    memcpy(wishes->names[count], name, strlen(name) + 1);
    /* The sampler reads the count first, and both accesses are sequentially consistent. */
    wishes->count = count + 1;
}

/* Like CUDA, it stops at the first entry that can name no device, such as -1. */
static void add_visible(struct gpu_wishes *wishes, const char *visible)
{
    text_list names = {0};

    text_split(&names, visible, ',');
    array_for_each(name, &names) {
        if ((*name)[strspn(*name, "0123456789")] && !text_after(*name, "GPU-") &&
            !text_after(*name, "MIG-"))
            break;
        add_wish(wishes, *name);
    }
    text_list_finish(&names);
}

/* The source of GPU activity adds a row for each device that the job turns out to use. */
static void add_used(struct gpu_counters *counters)
{
    const struct ledger *ledger = &counters->recorder->ledger;

    while (counters->devices_seen < ledger_count(ledger, LEDGER_DEVICES)) {
        const Perfd__V1__Device *row = ledger_row(ledger, LEDGER_DEVICES, ++counters->devices_seen);

        if (*row->uuid)
            add_wish(counters->wishes, row->uuid);
    }
}

static void *gpu_counters_start(struct recorder *recorder)
{
    const struct gpu_counter_options *options = &recorder->options->gpu_counters;
    const char *visible = getenv(VISIBLE_VARIABLE);

    if (!options->count)
        return NULL;

    struct gpu_counters *counters = memory_new(1, sizeof(*counters));
    struct gpu_wishes *wishes =
        mmap(NULL, sizeof(*wishes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    counters->recorder = recorder;
    counters->wishes = memory_check(wishes == MAP_FAILED ? NULL : wishes);
    counters->gives_way = !options->keeps;
    /* A MIG instance is seen only by a process that names it. */
    wishes->ignores_visibility = options->ranks_join && !(visible && strstr(visible, "MIG-"));
    if (wishes->ignores_visibility && visible)
        add_visible(wishes, visible);
    else
        wishes->takes_all = visible || !(recorder->options->sources & 1U << SOURCE_CUDA);

    counters->option = (struct plugin_option){.path = "gpu-counters",
                                              .built_in = gpu_sampler_prepare(options, wishes)};
    counters->plugins = plugins_create(recorder, &counters->option, 1);
    return counters;
}

static void gpu_counters_join(void *state, struct process *process)
{
    struct gpu_counters *counters = state;

    if (!counters->wishes->ignores_visibility)
        return;

    char *visible = describe_variable(process, VISIBLE_VARIABLE);
    if (visible)
        add_visible(counters->wishes, visible);
    free(visible);
}

static void reread_mappings(struct gpu_counters *counters, uint64_t now_ns)
{
    if (now_ns < counters->mappings_due_ns)
        return;
    counters->mappings_due_ns = now_ns + MAPPINGS_INTERVAL_NS;
    array_for_each(process, &counters->recorder->processes) {
        if (!(*process)->followed && !(*process)->end_noticed_ns && (*process)->execs)
            address_space_read(&(*process)->space, counters->recorder->binaries, (*process)->pid);
    }
}

static bool has_profiler(const struct process *process, const struct profiler_file *file)
{
    return address_space_has_file(&process->space, file->name) &&
           !(file->linked_by && address_space_has_file(&process->space, file->linked_by));
}

static void watch_for_profiler(struct gpu_counters *counters)
{
    array_for_each(process, &counters->recorder->processes) {
        for (size_t i = 0; i < LENGTH(profiler_files) && counters->gives_way; i++) {
            if (!has_profiler(*process, &profiler_files[i]))
                continue;

            char *reason = text_format(
                "process %d has loaded a profiler that reads GPU counters (%s*), and only one tool "
                "can hold them; run without it, or with --keep-gpu-counters if it only traces",
                (int)(*process)->pid, profiler_files[i].name);
            plugins_dismiss(counters->plugins, reason);
            counters->gives_way = false;
            free(reason);
        }
    }
}

static void gpu_counters_drain(void *state, uint64_t horizon_ns)
{
    struct gpu_counters *counters = state;

    plugins_source.drain(counters->plugins, horizon_ns);
    add_used(counters);
    if (counters->gives_way) {
        reread_mappings(counters, horizon_ns);
        watch_for_profiler(counters);
    }
}

static void gpu_counters_conclude(void *state)
{
    struct gpu_counters *counters = state;

    plugins_source.conclude(counters->plugins);
}

static void gpu_counters_stop(void *state)
{
    struct gpu_counters *counters = state;

    plugins_source.stop(counters->plugins);
    munmap(counters->wishes, sizeof(*counters->wishes));
    free(counters);
}

const struct source_type gpu_counters_source = {
    .forks = true,
    .start = gpu_counters_start,
    .join = gpu_counters_join,
    .drain = gpu_counters_drain,
    .conclude = gpu_counters_conclude,
    .stop = gpu_counters_stop,
};
