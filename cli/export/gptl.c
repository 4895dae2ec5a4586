/* GPTL's files: from its timers if the job used libgptl, and else from all measured calls. */
#include <errno.h>
#include <string.h>

#include "cli/export/export.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "shared/timing/summary.h"
#include "shared/util/memory.h"

#define SUMMARY_FILE "timing.summary"

/* A timer, one of its sums or a call, under the key by which they are taken up. */
struct entry {
    uint32_t order;
    const Perfd__V1__Timer *timer;
    const Perfd__V1__TimerSum *sum;
    const struct call *call;
};

typedef ARRAY(struct entry) entry_list;

struct conversion {
    struct export *export;
    const struct profile *profile;
    struct timing_options options;
    entry_list *entries; /* For each process. */
    uint32_t *recursions;
    struct timing_summary summary;
};

static double seconds(uint64_t time_ns)
{
    return (double)time_ns / NS_PER_S;
}

static const char *text_of(const struct profile *profile, uint32_t name)
{
    return name == PROFILE_NONE ? NULL : profile->names.items[name].text;
}

static void gather_timers(struct conversion *conversion)
{
    const struct timers *timers = &conversion->profile->timers;

    array_for_each(timer, &timers->rows)
        *array_push(&conversion->entries[timer->process]) =
            (struct entry){.order = timer->order, .timer = timer};
    array_for_each(sum, &timers->sums) {
        const Perfd__V1__Timer *timer = &timers->rows.items[sum->timer];

        *array_push(&conversion->entries[timer->process]) =
            (struct entry){.order = sum->order, .timer = timer, .sum = sum};
    }
    timing_options_parse(&conversion->options,
                         profile_fact(conversion->profile, TIMING_OPTIONS_FACT),
                         profile_fact(conversion->profile, TIMING_EVENTS_FACT));
}

/* A path is numbered after its parent. CIME's scripts need the quotes. */
static void gather_calls(struct conversion *conversion)
{
    const struct profile *profile = conversion->profile;

    array_for_each(call, &profile->measures.calls) {
        uint32_t process = profile->threads.items[call->origin.thread].process;

        if (profile_path_is_call(profile, call->origin.path))
            *array_push(&conversion->entries[process]) =
                (struct entry){.order = call->origin.path, .call = call};
    }
    conversion->recursions = tree_find_recursion(&profile->paths, profile->names.count);
    conversion->options.dopr_quotes = true;
    conversion->options.overhead = false;
}

/* A timer that is still on where the job ended has its time until then, or it would have none. */
static void add_timer(const struct profile *profile, const struct entry *entry,
                      struct timing_sheet *sheet)
{
    const Perfd__V1__Timer *timer = entry->timer;
    const Perfd__V1__TimerSum *sum = entry->sum;
    const char *name = text_of(profile, timer->site);
    struct timing_figures *figures = &timing_sheet_put(sheet, timer->thread_number, name)->figures;

    if (!sum)
        timing_figures_add(figures,
                           &(struct timing_figures){
                               .is_on = timer->on,
                               .has_extremes = timer->max_ns,
                               .calls = timer->calls,
                               .recursions = timer->recursions,
                               .wall_s = seconds(timer->total_ns) + seconds(timer->running_ns),
                               .min_s = seconds(timer->min_ns),
                               .max_s = seconds(timer->max_ns),
                               .estimated_cost_s = (double)timer->calls * timer->call_cost_s,
                           });
    else if (sum->kind == PERFD__V1__TIMER_SUM__KIND__PARENT)
        timing_sheet_add_parent(sheet, timer->thread_number, name, text_of(profile, sum->key),
                                timing_count_of(sum->value));
    else
        timing_figures_add_sum(figures, (enum timer_sum_kind)sum->kind, sum->key, sum->value);
}

static void add_call(const struct conversion *conversion, const struct call *call,
                     struct timing_sheet *sheet)
{
    const struct profile *profile = conversion->profile;
    uint32_t path = call->origin.path;
    uint32_t parent = profile->paths.nodes.items[path].parent;
    /* Threads that share a row count as the first. */
    uint32_t thread = (uint32_t)MAX(profile->threads.items[call->origin.thread].number, 0);
    const char *name = profile_path_name(profile, path)->text;
    struct timing_figures figures = {
        .is_on = call->open,
        .calls = subtract_capped(call->calls, call->open),
    };

    thread = MIN(thread, (uint32_t)profile->threads.count);
    if (conversion->recursions[path]) {
        figures.recursions = figures.calls;
    } else {
        figures.wall_s = seconds(call->total_ns);
        figures.has_extremes = call->max_ns;
        figures.min_s = seconds(call->min_ns);
        figures.max_s = seconds(call->max_ns);
        timing_sheet_add_parent(
            sheet, thread, name,
            profile_path_is_call(profile, parent) ? profile_path_name(profile, parent)->text : NULL,
            call->calls);
    }
    timing_figures_add(&timing_sheet_put(sheet, thread, name)->figures, &figures);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *one = left;
    const struct entry *other = right;

    return COMPARE(one->order, other->order);
}

/* Writes the sheet, or else the summary. It frees the name. */
static int write_file(const struct conversion *conversion, char *name,
                      const struct timing_sheet *sheet, struct error *error)
{
    char *path = text_format("%s/%s", conversion->export->path, name);
    FILE *stream = export_open(path, error);

    if (stream && sheet)
        timing_print_threads(sheet, &conversion->options, stream);
    else if (stream)
        timing_summary_print(&conversion->summary, &conversion->options, stream);

    int result = stream ? export_close(stream, path, error) : -EIO;
    free(path);
    free(name);
    return result;
}

static int write_process(struct conversion *conversion, uint32_t process, int rank,
                         struct error *error)
{
    entry_list *entries = &conversion->entries[process];
    struct timing_sheet sheet = {0};

    array_sort(entries, compare_entries);
    array_for_each(entry, entries) {
        if (entry->call)
            add_call(conversion, entry->call, &sheet);
        else
            add_timer(conversion->profile, entry, &sheet);
    }
    array_finish(entries);
    timing_summary_add(&conversion->summary, &sheet, &conversion->options, rank);

    int result = write_file(conversion, text_format("timing.%d", rank), &sheet, error);
    timing_sheet_finish(&sheet);
    return result;
}

static uint32_t find_timed_process(const struct conversion *conversion, const struct rank *rank)
{
    const struct profile *profile = conversion->profile;
    uint32_t found = rank->process;

    for (uint32_t i = 0; i < profile->processes.count && !conversion->entries[found].count; i++) {
        if (profile->processes.items[i].rank == rank->number)
            found = i;
    }
    return found;
}

/* Without ranks, the processes that have anything to show are numbered in order. */
static int write_processes(struct conversion *conversion, int *count, struct error *error)
{
    const struct profile *profile = conversion->profile;
    int result = 0;

    array_for_each(rank, &profile->ranks) {
        if (result == 0)
            result = write_process(conversion, find_timed_process(conversion, rank), rank->number,
                                   error);
        ++*count;
    }
    for (uint32_t i = 0; !profile->ranks.count && i < profile->processes.count && result == 0;
         i++) {
        if (conversion->entries[i].count)
            result = write_process(conversion, i, (*count)++, error);
    }
    if (!*count && profile->processes.count)
        result = write_process(conversion, 0, (*count)++, error);
    return result;
}

static void tell(const struct conversion *conversion, int file_count)
{
    const struct profile *profile = conversion->profile;
    text_list *notes = &conversion->export->notes;
    size_t left_out = 0;

    for (size_t i = 0; i < profile->processes.count; i++)
        left_out += conversion->entries[i].count > 0;
    if (left_out)
        notes_add(
            notes,
            "%zu more processes have timers, and share a rank or have none; see them with `perfd "
            "report --view regions --by process`",
            left_out);
    if (!conversion->summary.rows.count)
        notes_add(notes, "The tables are empty, since the job has no GPTL timers, "
                         "regions or MPI calls; `perfd report` shows its samples");
    notes_add(notes, "Wrote %s/" SUMMARY_FILE " and %d more file%s, from the job's %s.",
              conversion->export->path, file_count, words_plural((uint64_t)file_count),
              profile->timers.rows.count ? "GPTL timers" : "measured calls");
}

static int write_gptl(struct export *export, struct error *error)
{
    const struct profile *profile = export->profile;
    struct conversion conversion = {.export = export, .profile = profile};
    int file_count = 0;
    int result = export_make_folder(export, error);

    if (result < 0)
        return result;
    conversion.entries = memory_new(profile->processes.count, sizeof(entry_list));
    timing_options_init(&conversion.options);
    if (profile->timers.rows.count)
        gather_timers(&conversion);
    else
        gather_calls(&conversion);
    result = write_processes(&conversion, &file_count, error);
    if (result == 0)
        result = write_file(&conversion, text_copy(SUMMARY_FILE), NULL, error);
    if (result == 0)
        tell(&conversion, file_count);

    for (size_t i = 0; i < profile->processes.count; i++)
        array_finish(&conversion.entries[i]);
    free(conversion.entries);
    free(conversion.recursions);
    timing_summary_finish(&conversion.summary);
    return result;
}

const struct exporter gptl_exporter = {
    .name = "gptl",
    .description = "GPTL's timing.RANK and " SUMMARY_FILE ", in a folder",
    .shape = EXPORT_FOLDER,
    .source = "regions",
    .write = write_gptl,
};
