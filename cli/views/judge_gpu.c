/* The findings about GPUs: idle time, tiny kernels, pageable copies, and a straggler. */
#include <string.h>

#include "cli/profile/gpu.h"
#include "cli/render/words.h"
#include "cli/views/gpu_place.h"
#include "cli/views/judge.h"
#include "shared/util/memory.h"

/* The least share of a device's time, from its first operation to its last, worth a finding. */
#define IDLE_SHARE_MIN 0.2
#define STARVED_SHARE_MIN 0.1
#define PAGEABLE_SHARE_MIN 0.05
#define STRAGGLER_SHARE_MIN 0.05
#define TINY_KERNELS_MIN 1000
/* A few are lost whenever a job exits with work on the GPU. */
#define LOST_SHARE_MAX 0.01

enum trouble {
    TROUBLE_IDLE,
    TROUBLE_STARVED,
    TROUBLE_PAGEABLE,
    TROUBLE_COUNT,
};

struct trouble_sum {
    uint64_t time_ns;
    uint64_t count;
    uint64_t bytes;
    struct gpu_place place;
    const struct gpu_work *largest;
    uint64_t largest_ns;
};

struct device_sum {
    uint64_t all_ns; /* Idle or not. Operations that overlap count twice. */
    struct trouble_sum troubles[TROUBLE_COUNT];
};

static void add_trouble(struct device_sum *sums, struct map *times, enum trouble trouble,
                        const struct gpu_work *work, uint64_t time_ns, uint64_t count)
{
    struct trouble_sum *sum = &sums[work->device].troubles[trouble];
    struct gpu_work weighed = *work;

    weighed.time_ns = time_ns;
    sum->time_ns += time_ns;
    sum->count += count;
    sum->bytes += work->bytes;
    gpu_place_vote(&sum->place, times, work->device * TROUBLE_COUNT + trouble, &weighed);
    if (time_ns >= sum->largest_ns) {
        sum->largest = work;
        sum->largest_ns = time_ns;
    }
}

/* Returns one for each device, allocated. */
static struct device_sum *sum_devices(const struct profile *profile)
{
    struct device_sum *sums = memory_new(profile->devices.count, sizeof(*sums));
    struct map times = {0};

    array_for_each(work, &profile->measures.gpu_work) {
        if (work->device == PROFILE_NONE || !gpu_work_is_on_device(work))
            continue;
        sums[work->device].all_ns += work->time_ns;
        if (work->kind == GPU_WORK_IDLE)
            add_trouble(sums, &times, TROUBLE_IDLE, work, work->time_ns, 0);
        if (work->tiny_count)
            add_trouble(sums, &times, TROUBLE_STARVED, work, work->starved_ns, work->tiny_count);
        if (work->is_pageable)
            add_trouble(sums, &times, TROUBLE_PAGEABLE, work, work->time_ns, work->count);
    }
    map_finish(&times);
    return sums;
}

/* The idle time between tiny kernels has a finding of its own. */
static uint64_t cost_ns(const struct device_sum *sum, enum trouble trouble)
{
    static const double shares_min[] = {IDLE_SHARE_MIN, STARVED_SHARE_MIN, PAGEABLE_SHARE_MIN};
    const struct trouble_sum *starved = &sum->troubles[TROUBLE_STARVED];
    uint64_t idle_ns = sum->troubles[TROUBLE_IDLE].time_ns;
    uint64_t starved_ns = starved->count >= TINY_KERNELS_MIN ? MIN(starved->time_ns, idle_ns) : 0;
    const uint64_t costs_ns[] = {idle_ns - starved_ns, starved_ns,
                                 sum->troubles[TROUBLE_PAGEABLE].time_ns};

    return costs_ns[trouble] >= FINDING_COST_MIN_NS &&
                   (double)costs_ns[trouble] >= shares_min[trouble] * (double)sum->all_ns
               ? costs_ns[trouble]
               : 0;
}

/* "GPU 1 (rank 3)". Allocated, like the next two. */
static char *spell_device(const struct profile *profile, uint32_t index, int32_t rank)
{
    const struct device *device = &profile->devices.items[index];
    bool has_host = profile->hosts.count > 1;
    char *user = rank >= 0 ? text_format(" (rank %d)", rank) : text_copy("");
    char *text = text_format("GPU %u%s%s%s", device->index, has_host ? " of " : "",
                             has_host ? profile->hosts.items[device->host] : "", user);

    free(user);
    return text;
}

/* ", most of all " and the words, and the innermost name; or nothing. */
static char *spell_place(const struct profile *profile, struct gpu_place place, const char *words)
{
    uint32_t name = gpu_place_is_stack(profile, place)
                        ? profile->stacks.nodes.items[place.stack].name
                    : place.path ? profile->paths.nodes.items[place.path].name
                                 : NAME_UNKNOWN;

    if (name == NAME_UNKNOWN)
        return text_copy("");

    char *short_name = words_shorten(profile->names.items[name].text, FINDING_NAME_WIDTH);
    char *text = text_format(", most of all %s %s", words, short_name);
    free(short_name);
    return text;
}

static char *spell_trouble(const struct profile *profile, const struct device_sum *device,
                           enum trouble trouble, const char *gpu)
{
    const struct trouble_sum *sum = &device->troubles[trouble];
    uint64_t time_ns = cost_ns(device, trouble);
    struct words share = words_percent((double)time_ns / (double)device->all_ns);
    char *place = spell_place(profile, sum->place,
                              trouble == TROUBLE_IDLE ? "while the host was in" : "from");
    char *text;

    if (trouble == TROUBLE_IDLE)
        text = text_format("%s sat idle for %s (%s of its time)%s. %s", gpu,
                           words_time(time_ns).text, share.text, place,
                           profile_path_is_mpi(profile, sum->place.path)
                               ? "Overlap that call with kernels, or even out the ranks' work."
                               : "Overlap the host's work with the GPU's, or move it there.");
    else if (trouble == TROUBLE_STARVED)
        text = text_format("%s waited %s (%s of its time) for the launches of %s tiny kernels%s. "
                           "Fuse them, give each more work, or launch them as a CUDA graph.",
                           gpu, words_time(time_ns).text, share.text, words_count(sum->count).text,
                           place);
    else
        text = text_format("%s spent %s (%s of its time) copying %s from or to pageable memory%s. "
                           "Pinned memory (cudaMallocHost, pin_memory=True) is faster, and lets "
                           "copies overlap with kernels.",
                           gpu, words_time(time_ns).text, share.text, words_bytes(sum->bytes).text,
                           place);
    free(place);
    return text;
}

static void judge_trouble(const struct profile *profile, const struct device_sum *sums,
                          enum trouble trouble, finding_list *findings)
{
    static const char *const kinds[] = {"gpu_idle", "launch_bound", "pageable_copy"};
    uint32_t worst = 0;
    size_t count = 0;

    for (uint32_t i = 0; i < profile->devices.count; i++) {
        count += cost_ns(&sums[i], trouble) > 0;
        worst = cost_ns(&sums[i], trouble) > cost_ns(&sums[worst], trouble) ? i : worst;
    }
    if (count == 0)
        return;

    const struct gpu_work *largest = sums[worst].troubles[trouble].largest;
    int32_t rank = profile_process_of(profile, largest->origin.thread)->rank;
    char *gpu = spell_device(profile, worst, rank);
    char *text = spell_trouble(profile, &sums[worst], trouble, gpu);
    *array_push(findings) = (struct finding){
        kinds[trouble],
        count > 1 ? text_format("%s It affects %s GPUs.", text, words_count(count).text)
                  : text_copy(text),
        cost_ns(&sums[worst], trouble), rank, "gpu-paths"};
    free(text);
    free(gpu);
}

/* The index of the rank that launched it, or the number of ranks if it is no kernel of one. */
static size_t computing_rank(const struct profile *profile, const struct gpu_work *work)
{
    const struct rank *rank =
        profile_find_rank(profile, profile_process_of(profile, work->origin.thread)->rank);

    return rank && work->kind == GPU_WORK_KERNEL ? (size_t)(rank - profile->ranks.items)
                                                 : profile->ranks.count;
}

/* The kernel in which a rank is furthest above the mean of the others. */
static uint32_t find_slow_kernel(const struct profile *profile, size_t slowest, size_t rank_count)
{
    double *excess_ns = memory_new(profile->names.count, sizeof(*excess_ns));
    uint32_t name = NAME_UNKNOWN;

    array_for_each(work, &profile->measures.gpu_work) {
        size_t rank = computing_rank(profile, work);

        if (rank < profile->ranks.count)
            excess_ns[work->name] +=
                (double)work->time_ns * (rank == slowest ? 1 : -1 / (double)(rank_count - 1));
    }
    for (uint32_t i = 0; i < profile->names.count; i++)
        name = excess_ns[i] > excess_ns[name] ? i : name;
    free(excess_ns);
    return name;
}

/* The others wait inside NCCL's kernels, so a GPU that is busy all the time may not be working. */
static void judge_straggler(const struct profile *profile, finding_list *findings)
{
    uint64_t *compute_ns = memory_new(profile->ranks.count + 1, sizeof(*compute_ns));
    uint64_t sum_ns = 0;
    size_t count = 0;
    size_t slowest = 0;

    array_for_each(work, &profile->measures.gpu_work)
        compute_ns[computing_rank(profile, work)] += work->time_ns;
    for (size_t i = 0; i < profile->ranks.count; i++) {
        sum_ns += compute_ns[i];
        count += compute_ns[i] > 0;
        slowest = compute_ns[i] > compute_ns[slowest] ? i : slowest;
    }

    uint64_t own_ns = compute_ns[slowest];
    uint64_t others_ns = count > 1 ? (sum_ns - own_ns) / (count - 1) : own_ns;
    uint64_t excess_ns = subtract_capped(own_ns, others_ns);
    free(compute_ns);
    if (excess_ns < FINDING_COST_MIN_NS || (double)excess_ns < STRAGGLER_SHARE_MIN * (double)own_ns)
        return;

    int32_t rank = profile->ranks.items[slowest].number;
    char *kernel = words_shorten(
        profile->names.items[find_slow_kernel(profile, slowest, count)].text, FINDING_NAME_WIDTH);
    *array_push(findings) = (struct finding){
        "straggler",
        text_format("Rank %d computes on its GPU for %s, and the others for %s on average; most of "
                    "the difference is in %s. Even out the ranks' work, or check whether that GPU "
                    "is throttled or shared.",
                    rank, words_time(own_ns).text, words_time(others_ns).text, kernel),
        excess_ns, rank, "gpu"};
    free(kernel);
}

struct gaps {
    bool of_records;   /* Which look like idle time. */
    bool of_processes; /* As when one rank runs its own profiler. */
};

static struct gaps find_gaps(const struct profile *profile)
{
    struct gaps gaps = {0};

    array_for_each(file, &profile->files) {
        array_for_each(source, &file->sources) {
            if (strcmp(source->name, "cuda") != 0)
                continue;
            gaps.of_records |= (double)source->lost > LOST_SHARE_MAX * (double)source->kept;
            gaps.of_processes |= source->state == PERFD__V1__SOURCE__STATE__FALLBACK;
        }
    }
    return gaps;
}

void judge_gpus(const struct profile *profile, finding_list *findings)
{
    if (profile->devices.count == 0)
        return;

    struct device_sum *sums = sum_devices(profile);
    struct gaps gaps = find_gaps(profile);
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        if (trouble != TROUBLE_IDLE || !gaps.of_records)
            judge_trouble(profile, sums, trouble, findings);
    }
    free(sums);
    if (!gaps.of_records && !gaps.of_processes)
        judge_straggler(profile, findings);
}
