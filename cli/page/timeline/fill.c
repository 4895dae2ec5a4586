/* Turns calls, gaps, samples, spells, GPU work, counters and marks into slices. */
#include "cli/page/timeline/fill.h"

#include <math.h>
#include <string.h>

#include "cli/profile/spells.h"
#include "cli/views/paths.h"
#include "shared/util/memory.h"

/* Sampled callers that hold this share of all CPU time tell nothing apart. */
#define TRUNK_SHARE 0.6

/* The labels that a sampled stack gets, from the outermost. The last is its innermost function. */
struct stack_labels {
    uint32_t count;
    uint32_t labels[CHART_SAMPLE_DEPTH];
};

struct filling {
    struct chart *chart;
    const struct profile *profile;
    ARRAY(uint32_t) path_labels; /* Plus 1. */
    ARRAY(struct stack_labels) stack_labels;
    ARRAY(bool) is_trunk; /* By stack. */
    struct map sums;      /* The bits of a double, by thread and counter. */
};

static uint32_t label_path(struct filling *filling, uint32_t path)
{
    uint32_t *label = array_at(&filling->path_labels, path);

    if (!*label)
        *label =
            1 + labels_find(&filling->chart->labels,
                            (struct label){profile_path_is_mpi(filling->profile, path) ? LABEL_MPI
                                                                                       : LABEL_CODE,
                                           profile_path_name(filling->profile, path)->text, NULL});
    return *label - 1;
}

static void add_call(struct filling *filling, const struct lane *lane, struct strip_key key,
                     uint32_t path, struct span span)
{
    struct strip **strip = &filling->chart->threads[key.thread].calls[key.index];

    if (!*strip)
        *strip = chart_find_strip(filling->chart, lane, key);
    if (*strip)
        strip_add(*strip, span, label_path(filling, path), 0);
}

static void take_call(void *context, const struct timeline_call *call)
{
    struct filling *filling = context;
    const struct lane *lane = chart_lane_of(filling->chart, call->thread);
    struct strip_key key = {STRIP_CALLS, call->thread, PROFILE_NONE, call->depth};

    if (!lane || !lane->is_detailed)
        return;
    /* A wait must be seen with its call, however deep that lies. */
    if (call->depth >= CHART_DEPTH_MAX - 1) {
        key.index = CHART_DEPTH_MAX - 1;
        if (!profile_path_is_mpi(filling->profile, call->path)) {
            filling->chart->has_deeper_calls = true;
            return;
        }
    }
    add_call(filling, lane, key, call->path, call->span);
}

static void take_time(void *context, uint32_t thread, uint32_t path, struct span span)
{
    struct filling *filling = context;
    const struct lane *lane = chart_lane_of(filling->chart, thread);

    if (lane && !lane->is_detailed)
        add_call(filling, lane, (struct strip_key){STRIP_INNERMOST, thread, PROFILE_NONE, 0}, path,
                 span);
}

static void take_gap(void *context, uint32_t thread, struct span span)
{
    struct chart *chart = ((struct filling *)context)->chart;
    const struct lane *lane = chart_lane_of(chart, thread);

    span.start_ns = MAX(span.start_ns, chart->profile->threads.items[thread].life.start_ns);
    if (!lane || !span_length_ns(span))
        return;

    struct strip *strip =
        chart_find_strip(chart, lane, (struct strip_key){STRIP_GAPS, thread, PROFILE_NONE, 0});
    if (strip)
        strip_add_spell(
            strip, span,
            labels_find(&chart->labels, (struct label){LABEL_GAP, "not recorded", NULL}), 0);
}

static void find_trunk(struct filling *filling)
{
    const struct profile *profile = filling->profile;
    const struct tree_node *nodes = profile->stacks.nodes.items;
    size_t count = profile->stacks.nodes.count;
    double *times_ns = memory_new(count, sizeof(*times_ns));

    array_for_each(sample, &profile->measures.samples) {
        if (chart_lane_of(filling->chart, sample->origin.thread))
            times_ns[sample->stack] += (double)sample->cpu_ns;
    }
    for (size_t node = count - 1; node > 0; node--)
        times_ns[nodes[node].parent] += times_ns[node];
    array_resize(&filling->is_trunk, count);
    for (size_t node = 1; node < count; node++) {
        filling->is_trunk.items[nodes[node].parent] |= times_ns[node] > TRUNK_SHARE * times_ns[0];
        filling->is_trunk.items[node] =
            nodes[node].name == NAME_CUT ||
            paths_is_start_up(profile, &profile->stacks, (uint32_t)node);
    }
    free(times_ns);
}

static uint32_t label_frame(struct filling *filling, uint32_t stack)
{
    const struct profile *profile = filling->profile;
    const char *name = profile->names.items[profile->stacks.nodes.items[stack].name].text;
    bool is_mpi = profile_frame_is_mpi(profile, stack);

    return labels_find(&filling->chart->labels,
                       (struct label){is_mpi ? LABEL_MPI : LABEL_CODE,
                                      is_mpi ? strstr(name, "MPI_") : name, NULL});
}

/* A stack ends at its call of MPI. */
static const struct stack_labels *label_stack(struct filling *filling, uint32_t stack)
{
    const struct tree_node *nodes = filling->profile->stacks.nodes.items;
    struct stack_labels *found = array_at(&filling->stack_labels, stack);
    uint32_t frames[CHART_SAMPLE_DEPTH] = {0};
    uint32_t leaf = stack;

    if (found->count)
        return found;
    for (uint32_t node = stack; node; node = nodes[node].parent)
        leaf = profile_frame_is_mpi(filling->profile, node) ? node : leaf;
    for (uint32_t node = nodes[leaf].parent; node && !*array_at(&filling->is_trunk, node);
         node = nodes[node].parent) {
        memmove(frames + 1, frames, sizeof(frames) - sizeof(*frames));
        frames[0] = node;
        found->count = MIN(found->count + 1, CHART_SAMPLE_DEPTH - 1);
    }
    frames[found->count++] = leaf;
    for (size_t i = 0; i < found->count; i++)
        found->labels[i] = label_frame(filling, frames[i]);
    return found;
}

static void take_sample(void *context, const struct timeline_sample *entry)
{
    struct filling *filling = context;
    struct chart *chart = filling->chart;
    const struct sample *sample = &entry->sample;
    uint32_t thread = sample->origin.thread;
    const struct lane *lane = chart_lane_of(chart, thread);

    if (!lane || !sample->samples ||
        (!lane->is_detailed && filling->profile->threads.items[thread].row.events_kept))
        return;

    const struct stack_labels *stack = label_stack(filling, sample->stack);
    struct span span =
        window_clip(&chart->selection.window,
                    (struct span){subtract_capped(entry->time_ns, sample->cpu_ns), entry->time_ns});
    for (uint32_t depth = 0; depth < (lane->is_detailed ? stack->count : 1); depth++) {
        struct strip *strip = chart_find_strip(
            chart, lane, (struct strip_key){STRIP_SAMPLES, thread, PROFILE_NONE, depth});

        if (strip)
            strip_add_samples(strip, span,
                              stack->labels[lane->is_detailed ? depth : stack->count - 1],
                              sample->samples);
    }
}

static struct label label_spell(const struct profile *profile, const struct spell *spell)
{
    if (spell->state == SPELL_RUNNING)
        return (struct label){LABEL_RUNNING, "running", NULL};
    if (spell->state == SPELL_RUNNABLE)
        return (struct label){
            LABEL_RUNNABLE, "waiting for a CPU",
            spell_is_stolen(spell) ? profile->thieves.items[spell->subject].command : NULL};
    if (spell->subject == PERFD__V1__SCHED_TOTAL__BLOCK__SLEEP)
        return (struct label){LABEL_BLOCKED, "asleep", NULL};
    if (spell->subject == PERFD__V1__SCHED_TOTAL__BLOCK__UNINTERRUPTIBLE)
        return (struct label){LABEL_BLOCKED, "blocked, mostly on I/O", NULL};
    return (struct label){LABEL_BLOCKED, "blocked", NULL};
}

static void take_spell(void *context, const struct timeline_spell *entry)
{
    struct chart *chart = ((struct filling *)context)->chart;
    const struct spell *spell = &entry->spell;
    const struct lane *lane = chart_lane_of(chart, spell->origin.thread);

    if (!lane || !lane->is_detailed)
        return;

    struct strip *strip = chart_find_strip(
        chart, lane, (struct strip_key){STRIP_SCHEDULER, spell->origin.thread, PROFILE_NONE, 0});
    if (strip)
        strip_add_spell(strip, window_clip(&chart->selection.window, entry->span),
                        labels_find(&chart->labels, label_spell(chart->profile, spell)),
                        spell->state == SPELL_RUNNING ? spell->subject + 1U : 0);
}

static const struct lane *lane_of_process(const struct chart *chart, uint32_t process)
{
    uint32_t index =
        process < chart->lanes.known_processes ? chart->lanes.of_processes[process] : PROFILE_NONE;

    return index == PROFILE_NONE ? NULL : &chart->lanes.all.items[index];
}

static const char *launch_place(const struct profile *profile, const struct gpu_work *work)
{
    if (work->origin.path)
        return profile_path_name(profile, work->origin.path)->text;
    return work->stack ? profile->names.items[profile->stacks.nodes.items[work->stack].name].text
                       : NULL;
}

static void take_gpu_work(void *context, const struct timeline_gpu_work *entry)
{
    struct chart *chart = ((struct filling *)context)->chart;
    const struct profile *profile = chart->profile;
    const struct gpu_work *work = &profile->gpu_rows.items[entry->row];
    const struct lane *lane =
        lane_of_process(chart, profile->threads.items[work->origin.thread].process);

    if (!lane || work->kind > GPU_WORK_SET || entry->is_taken_back)
        return;

    struct strip *strip = chart_find_strip(
        chart, lane,
        lane->is_detailed ? (struct strip_key){STRIP_GPU, PROFILE_NONE, work->device, entry->stream}
                          : (struct strip_key){STRIP_GPU, PROFILE_NONE, PROFILE_NONE, 0});
    bool is_kernel = work->kind <= GPU_WORK_COMMUNICATION;
    const struct label label = {is_kernel ? LABEL_KERNEL : LABEL_TRANSFER,
                                profile->names.items[work->name].text, launch_place(profile, work)};
    uint64_t lead_ns =
        entry->has_launch ? subtract_capped(entry->span.start_ns, entry->launched_ns) + 1 : 0;
    if (strip)
        strip_add(strip, window_clip(&chart->selection.window, entry->span),
                  labels_find(&chart->labels, label), is_kernel ? lead_ns : entry->bytes);
}

/* The key's subject is still a name. */
static void add_level(struct chart *chart, const struct lane *lane, struct strip_key key,
                      struct span span, double level)
{
    const struct name *name = &chart->profile->names.items[key.subject];

    if (!lane || !lane->is_detailed || !isfinite(level))
        return;
    key.subject = labels_find(&chart->labels, (struct label){LABEL_OTHER, name->text, name->unit});

    struct strip *strip = chart_find_strip(chart, lane, key);
    if (strip)
        strip_add_level(strip, window_clip(&chart->selection.window, span), level);
}

static void take_reading(void *context, const struct timeline_reading *entry)
{
    struct chart *chart = ((struct filling *)context)->chart;
    const struct series *series = &chart->profile->series.items[entry->series];
    uint32_t host_lane = chart->lanes.of_files[series->file];
    double seconds = (double)span_length_ns(entry->span) / (double)NS_PER_S;
    const struct lane *lane = NULL;

    if (series->thread != PROFILE_NONE)
        lane = chart_lane_of(chart, series->thread);
    else if (series->process != PROFILE_NONE)
        lane = lane_of_process(chart, series->process);
    else if (host_lane != PROFILE_NONE)
        lane = &chart->lanes.all.items[host_lane];
    if (series->is_level || seconds > 0)
        add_level(chart, lane,
                  (struct strip_key){STRIP_COUNTER, series->thread, series->name,
                                     series->is_level ? COUNTER_LEVEL : COUNTER_RATE},
                  entry->span, series->is_level ? entry->value : entry->value / seconds);
}

static void take_record(void *context, const struct timeline_record *record)
{
    struct filling *filling = context;
    bool is_added = record->kind == PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_ADD;
    uint32_t name = (uint32_t)record->values[0];
    double value;

    if ((!is_added && record->kind != PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_SET) ||
        record->count < 2)
        return;
    memcpy(&value, &record->values[1], sizeof(value));
    if (is_added && isfinite(value)) {
        const uint32_t key[] = {record->thread, name};
        union map_value *bits = map_put(&filling->sums, key, sizeof(key));
        double sum;

        memcpy(&sum, &bits->number, sizeof(sum));
        value += sum;
        memcpy(&bits->number, &value, sizeof(value));
    }
    add_level(filling->chart, chart_lane_of(filling->chart, record->thread),
              (struct strip_key){STRIP_COUNTER, record->thread, name,
                                 is_added ? COUNTER_SUM : COUNTER_SET},
              (struct span){record->time_ns, record->time_ns}, value);
}

static void add_marks(struct chart *chart)
{
    array_for_each(mark, &chart->profile->marks) {
        const struct lane *lane = chart_lane_of(chart, mark->origin.thread);

        if (!lane || !lane->is_detailed ||
            !window_contains(&chart->selection.window, mark->time_ns))
            continue;

        struct strip *strip = chart_find_strip(
            chart, lane, (struct strip_key){STRIP_MARKS, mark->origin.thread, PROFILE_NONE, 0});
        if (strip)
            strip_add(strip, (struct span){mark->time_ns, mark->time_ns},
                      labels_find(&chart->labels, (struct label){LABEL_MARK, mark->text, NULL}), 0);
    }
}

static bool go_on(void *context, double done)
{
    const struct filling *filling = context;

    progress_update(filling->chart->progress,
                    CHART_ANALYSIS_SHARE + (1 - CHART_ANALYSIS_SHARE) * done);
    return true;
}

void chart_fill(struct chart *chart)
{
    struct filling filling = {.chart = chart, .profile = chart->profile};
    const struct timeline_visitor visitor = {
        .leave = take_call,
        .spend = chart->lanes.detailed_count < chart->lanes.shown_count ? take_time : NULL,
        .miss = take_gap,
        .take_record = chart->profile->measures.counters.count ? take_record : NULL,
        .take_sample = take_sample,
        .take_reading = take_reading,
        .take_spell = take_spell,
        .take_gpu_work = take_gpu_work,
        .go_on = go_on,
        .context = &filling,
    };

    find_trunk(&filling);
    timeline_read(chart->profile, &chart->selection, &visitor);
    add_marks(chart);
    array_finish(&filling.path_labels);
    array_finish(&filling.stack_labels);
    array_finish(&filling.is_trunk);
    map_finish(&filling.sums);
}
