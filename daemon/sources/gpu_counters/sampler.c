/* Chooses what to sample on which GPU, and says what is left out. It runs in the runner's child. */
#include "daemon/sources/gpu_counters/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "daemon/sources/gpu/uuid.h"
#include "daemon/sources/gpu_counters/device.h"
#include "daemon/sources/plugins/runner.h"
#include "shared/util/memory.h"

#define DECODE_INTERVAL_MS 200

struct gpu {
    struct device device;
    char label[16];
    char uuid[GPU_WISH_SIZE];
    bool was_tried;
};

/* Something that is left out, for the same reason for all of its subjects. */
struct problem {
    char *subjects;
    char *reason;
};

/* The process ends with the sampling, so none of this is freed. */
static struct {
    const struct gpu_counter_options *options;
    const struct gpu_wishes *wishes;
    uint32_t wishes_taken;
    ARRAY(struct gpu) gpus;
    ARRAY(struct plan *) plans;
    ARRAY(struct problem) problems;
    size_t problems_told;
} self;

static void add_problem(const char *subject, const char *reason)
{
    array_for_each(problem, &self.problems) {
        if (strcmp(problem->reason, reason) != 0)
            continue;

        const char *found = strstr(problem->subjects, subject);
        if (found && strchr(",", found[strlen(subject)]))
            return;
        if (problem >= self.problems.items + self.problems_told) {
            char *subjects = text_format("%s, %s", problem->subjects, subject);

            free(problem->subjects);
            problem->subjects = subjects;
            return;
        }
    }
    *array_push(&self.problems) = (struct problem){text_copy(subject), text_copy(reason)};
}

/* The new ones go in one message, so that the user is warned once. */
static void tell_problems(bool is_fatal)
{
    char text[RUNNER_TEXT_SIZE_MAX] = "";

    for (size_t i = is_fatal ? 0 : self.problems_told; i < self.problems.count; i++) {
        size_t used = strlen(text);

        snprintf(text + used, sizeof(text) - used, "%s%s: %s", used ? ". " : "",
                 self.problems.items[i].subjects, self.problems.items[i].reason);
    }
    self.problems_told = self.problems.count;
    if (is_fatal)
        runner_fail(text);
    if (*text)
        runner_tell_lack(text);
}

/* Takes the metric if it fits in one pass with those before it. */
static void plan_metric(struct plan *plan, const struct gpu_counter *counter)
{
    const char *chip = plan->chip.name;
    const char **metric = &plan->metrics[plan->count];
    char *reason = NULL;

    *metric = counter->metric;
    if (chip_schedule(&plan->chip, plan->metrics, plan->count + 1, NULL) == 1) {
        plan->names[plan->count++] = counter->name;
        return;
    }

    size_t passes = chip_schedule(&plan->chip, metric, 1, NULL);
    if (passes == 0)
        reason = text_format("not on this %s; see `perfd list gpu-counters --chip %s`", chip, chip);
    else if (passes == 1)
        reason = text_format("no room on %s in one pass with the counters named before; record "
                             "again with fewer, or change their order",
                             chip);
    else
        reason = text_format("more than one pass on %s, and sampling has only one; choose from "
                             "`perfd list gpu-counters --chip %s`",
                             chip, chip);
    add_problem(counter->name, reason);
    free(reason);
}

static bool are_alike(const struct chip *a, const struct chip *b)
{
    return strcmp(a->name, b->name) == 0 && a->availability.count == b->availability.count &&
           (!a->availability.count ||
            memcmp(a->availability.items, b->availability.items, a->availability.count) == 0);
}

/* Devices of one kind share a plan. It may have no metric. */
static int find_plan(struct device *device, struct error *error)
{
    struct chip chip = {0};

    if (device_identify(device, &chip, error) < 0)
        return -EIO;
    array_for_each(plan, &self.plans) {
        if (are_alike(&(*plan)->chip, &chip)) {
            device->plan = *plan;
            return 0;
        }
    }
    if (chip_open(&chip, error) < 0)
        return -EIO;

    struct plan *plan = memory_new(1, sizeof(*plan));
    array_append(&self.plans, plan);
    device->plan = plan;
    plan->chip = chip;
    for (size_t i = 0; i < self.options->count; i++)
        plan_metric(plan, &self.options->items[i]);
    if (plan->count && chip_schedule(&chip, plan->metrics, plan->count, &plan->config) != 1) {
        plan->count = 0;
        return error_set(error, EIO, "CUPTI cannot configure these counters; try fewer");
    }
    return 0;
}

static int add_counters(struct gpu *gpu, struct error *error)
{
    const struct plan *plan = gpu->device.plan;

    for (size_t i = 0; i < plan->count; i++) {
        char *name = text_format("%s.%s", gpu->label, plan->names[i]);
        struct metric_facts facts = {0};

        chip_describe(&plan->chip, plan->metrics[i], &facts);
        gpu->device.counters[i] = runner_add_counter(
            name, facts.unit,
            metric_is_amount(plan->metrics[i]) ? PERFD_PLUGIN_AMOUNT : PERFD_PLUGIN_LEVEL);
        free(name);
        if (gpu->device.counters[i] < 0)
            return error_set(error, E2BIG,
                             "a node keeps %d GPU series at most; give fewer counters",
                             RUNNER_COUNTERS_MAX);
    }
    return 0;
}

static void take_gpu(struct gpu *gpu)
{
    struct device *device = &gpu->device;
    struct error error;

    if (gpu->was_tried)
        return;
    gpu->was_tried = true;
    if (find_plan(device, &error) < 0 ||
        (device->plan->count &&
         (add_counters(gpu, &error) < 0 || device_start(device, &error) < 0)))
        add_problem(gpu->label, error.text);
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* CUDA takes the start of a UUID too. */
static bool is_named(const struct gpu *gpu, const char *name)
{
    if (is_number(name))
        return strtoul(name, NULL, 10) == gpu->device.index;
    return strlen(name) > strlen("GPU-") &&
           strncasecmp(gpu->uuid + strlen("GPU-"), name + strlen("GPU-"),
                       strlen(name) - strlen("GPU-")) == 0;
}

static void take_wishes(void)
{
    for (; self.wishes_taken < self.wishes->count; self.wishes_taken++) {
        const char *name = self.wishes->names[self.wishes_taken];
        bool found = false;

        array_for_each(gpu, &self.gpus) {
            if (is_named(gpu, name)) {
                take_gpu(gpu);
                found = true;
            }
        }
        if (!found && !is_number(name))
            add_problem(name, "hidden from the node's first perfd-run; let it see all of the "
                              "job's GPUs, through CUDA_VISIBLE_DEVICES or the batch system");
    }
}

/* It ends here once no device is sampled, and none is left that might be. */
static void tell_state(void)
{
    bool has_hope = false;

    array_for_each(gpu, &self.gpus)
        has_hope |= !gpu->was_tried || gpu->device.is_sampling;
    tell_problems(!has_hope);
}

/* A GPU keeps the number by which CUDA_VISIBLE_DEVICES names it. */
static void add_gpus(int count)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    text_list entries = {0};

    text_split(&entries, visible ? visible : "", ',');
    for (size_t i = 0; i < (size_t)count; i++) {
        struct gpu *gpu = array_push(&self.gpus);
        bool is_numbered = i < entries.count && is_number(entries.items[i]);
        CUdevice device;
        CUuuid uuid;

        gpu->device.index = i;
        snprintf(gpu->label, sizeof(gpu->label), "gpu%u",
                 (unsigned)(is_numbered ? strtoul(entries.items[i], NULL, 10) : i));
        if (api.cuDeviceGet(&device, (int)i) == CUDA_SUCCESS &&
            api.cuDeviceGetUuid_v2(&uuid, device) == CUDA_SUCCESS)
            gpu_spell_uuid(gpu->uuid, (const uint8_t *)uuid.bytes);
    }
    text_list_finish(&entries);
}

static const char *start(UNUSED const struct perfd_plugin_host *host, UNUSED const char *arguments)
{
    struct error error;

    if (self.wishes->ignores_visibility)
        unsetenv("CUDA_VISIBLE_DEVICES");

    int count = api_open_devices(&error);
    if (count < 0)
        runner_fail(error.text);
    add_gpus(count);
    array_for_each(gpu, &self.gpus) {
        if (self.wishes->takes_all || count == 1)
            take_gpu(gpu);
    }
    return NULL;
}

static void decode(struct gpu *gpu)
{
    struct error error;

    if (device_decode(&gpu->device, &error) < 0) {
        device_stop(&gpu->device);
        add_problem(gpu->label, error.text);
    }
    if (gpu->device.has_overflowed)
        add_problem(gpu->label, "samples were lost, since the buffer filled before it was read; "
                                "leave perfd some CPU time, or give fewer counters");
}

static void poll_gpus(UNUSED double *values)
{
    array_for_each(gpu, &self.gpus) {
        if (gpu->device.is_sampling)
            decode(gpu);
    }
    take_wishes();
    tell_state();
}

static void finish_gpu(struct gpu *gpu)
{
    struct device *device = &gpu->device;

    device_stop(device);
    decode(gpu);
    if (!device->sample_count)
        return add_problem(gpu->label, "no sample came before the end; record a longer job");
    for (size_t i = 0; i < device->plan->count; i++) {
        if (!(device->valued & 1U << i))
            add_problem(device->plan->names[i],
                        "never a number on some GPU, as with a ratio of events that did not occur, "
                        "or a unit that MIG instances share; choose another counter");
    }
}

static void stop(void)
{
    uint64_t sample_count = 0;

    array_for_each(gpu, &self.gpus) {
        if (gpu->device.is_sampling)
            finish_gpu(gpu);
        sample_count += gpu->device.sample_count;
    }
    if (!sample_count && !self.problems.count)
        runner_fail("the job was not seen to use any of the node's GPUs; name those to sample in "
                    "CUDA_VISIBLE_DEVICES");
    tell_problems(!sample_count);
    array_for_each(gpu, &self.gpus)
        device_release(&gpu->device);
}

const struct perfd_plugin *gpu_sampler_prepare(const struct gpu_counter_options *options,
                                               const struct gpu_wishes *wishes)
{
    static const struct perfd_plugin plugin = {
        PERFD_PLUGIN_VERSION, PERFD_PLUGIN_POLLED, DECODE_INTERVAL_MS, start, poll_gpus, stop};

    self.options = options;
    self.wishes = wishes;
    return &plugin;
}
