/* Sentences about what was not collected, and what collecting the rest cost. */
#include <string.h>

#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "shared/util/memory.h"

#define NAME_WIDTH 60
/* A budget is kept over time and not at each moment, so a little more is no news. */
#define BUDGET_TOLERANCE 1.5
#define BUDGET_COST_MIN_NS (10 * NS_PER_MS)
#define CUT_SHARE_MIN 0.01
#define UNNAMED_SHARE_MIN 0.25
/* In a shorter job, the daemon's start is all of the cost. */
#define COMPARABLE_CPU_NS (50 * NS_PER_MS)

/* Counts how often the same thing is said. Returns the count so far. */
static uint64_t tally(struct map *counts, const void *first, const void *second, uint64_t amount)
{
    const uintptr_t key[] = {(uintptr_t)first, (uintptr_t)second};

    return map_put(counts, key, sizeof(key))->number += amount;
}

static void note_losses(const struct profile *profile, const char *only, text_list *notes)
{
    /* What the other sources lose is events, which note_gaps tells with their remedy. */
    static const char *const sentences[][3] = {
        {"sample", "Sampling", "sampled times are too low; a lower --rate loses fewer"},
        {"sched", "The scheduler's data", "its times add up to less than the threads lived"},
        {"probe", "Probing", "its counts are too low; probe fewer functions"},
        {"cuda", "GPU tracing", "its counts are too low, and its idle time too high"},
    };

    for (size_t i = 0; i < LENGTH(sentences); i++) {
        uint64_t lost = 0;

        array_for_each(file, &profile->files) {
            array_for_each(source, &file->sources)
                lost += strcmp(source->name, sentences[i][0]) == 0 ? source->lost : 0;
        }
        if (lost > 0 && (!only || strcmp(only, sentences[i][0]) == 0))
            notes_add(notes, "%s lost %s record%s, so %s.", sentences[i][1], words_count(lost).text,
                      words_plural(lost), sentences[i][2]);
    }
}

static void note_sources(const struct profile *profile, const char *only, bool only_surprises,
                         text_list *notes)
{
    struct map said = {0};

    array_for_each(file, &profile->files) {
        array_for_each(source, &file->sources) {
            bool off = source->state != PERFD__V1__SOURCE__STATE__FALLBACK;

            if ((only && strcmp(source->name, only) != 0) ||
                (only_surprises && !off && strcmp(source->name, "sched") == 0))
                continue;
            if (source->state == PERFD__V1__SOURCE__STATE__ON || (off && !*source->reason) ||
                (source->unremarkable && !only) ||
                tally(&said, source->name, source->reason, 1) > 1)
                continue;
            notes_add(notes, "Source '%s' %s%s%s: %s%s", source->name,
                      off ? "was off" : "used a fallback", profile->hosts.count > 1 ? " on " : "",
                      profile->hosts.count > 1 ? profile->hosts.items[file->host] : "",
                      source->reason, text_ends_with(source->reason, ".") ? "" : ".");
        }
        array_for_each(note, &file->notes) {
            if (*note->text && (!only || strcmp(note->source, only) == 0) &&
                tally(&said, NULL, note->text, 1) == 1)
                notes_add(notes, "%s%s%s%s", note->source, *note->source ? ": " : "", note->text,
                          text_ends_with(note->text, ".") ? "" : ".");
        }
    }
    map_finish(&said);
    note_losses(profile, only, notes);
}

static void note_misuses(const struct profile *profile, text_list *notes)
{
    struct map counts = {0};

    array_for_each(misuse, &profile->misuses) {
        const uint32_t key[] = {misuse->name, misuse->kind};

        map_put(&counts, key, sizeof(key))->number += misuse->count;
    }
    array_for_each(misuse, &profile->misuses) {
        const uint32_t key[] = {misuse->name, misuse->kind};
        uint64_t count = map_get(&counts, key, sizeof(key)).number;

        if (count == 0)
            continue;
        map_remove(&counts, key, sizeof(key));

        char *name = words_shorten(profile->names.items[misuse->name].text, NAME_WIDTH);
        if (misuse->kind == PERFD__V1__MISUSE__KIND__BAD_NAME)
            notes_add(notes, "A null name or an unknown id was passed to perfd %s time%s.",
                      words_count(count).text, words_plural(count));
        else
            notes_add(notes, "Region '%s' was left %s %s time%s.", name,
                      misuse->kind == PERFD__V1__MISUSE__KIND__NOT_OPEN ? "while not open"
                                                                        : "out of order",
                      words_count(count).text, words_plural(count));
        free(name);
    }
    map_finish(&counts);
}

static void note_thinning(const struct profile *profile, text_list *notes)
{
    uint64_t *calls = memory_new(profile->names.count, sizeof(*calls));
    uint64_t untimed = 0;
    size_t thinned = 0;
    size_t busiest = 0;

    array_for_each(call, &profile->measures.calls) {
        if (call->estimated)
            calls[profile->paths.nodes.items[call->origin.path].name] += call->calls;
        untimed += call->timed ? 0 : call->calls;
    }
    for (size_t name = 0; name < profile->names.count; name++) {
        thinned += calls[name] > 0;
        busiest = calls[name] > calls[busiest] ? name : busiest;
    }

    char *name = words_shorten(profile->names.items[busiest].text, NAME_WIDTH);
    if (thinned > 0)
        notes_add(notes,
                  "Thinned to keep the budget: %zu function%s (%s%s). Counts are exact, and times "
                  "marked ~ are estimated.",
                  thinned, words_plural(thinned), name, thinned > 1 ? ", ..." : "");
    if (untimed > 0)
        notes_add(
            notes,
            "Counted with no time: %s call%s past a cap, from a signal handler or at a probe.",
            words_count(untimed).text, words_plural(untimed));
    free(name);
    free(calls);
}

static void note_gaps(const struct profile *profile, text_list *notes)
{
    uint64_t lost = 0;
    uint64_t gap_ns = 0;
    uint64_t omitted = 0;
    bool off = false;

    array_for_each(thread, &profile->threads) {
        lost += thread->row.events_lost;
        gap_ns += thread->row.gap_ns;
        omitted += thread->row.events_omitted;
    }
    array_for_each(file, &profile->files)
        off |= file->node.timeline_off;
    if (gap_ns > 0)
        notes_add(notes,
                  "The timeline lost %s event%s, in gaps of %s in all; the totals are exact. A "
                  "larger --ring-size, or --lossless, keeps them.",
                  words_count(lost).text, words_plural(lost), words_time(gap_ns).text);
    else if (lost > 0)
        notes_add(notes, "The timeline lost %s event%s; the totals are exact.",
                  words_count(lost).text, words_plural(lost));
    if (off)
        notes_add(notes, "The timeline was off, so there are totals only.");
    else if (omitted > 0 && !profile_late_start_ns(profile))
        notes_add(notes, "The timeline leaves out %s event%s, by the budget or its options.",
                  words_count(omitted).text, words_plural(omitted));
}

static void note_timeline_cut(const struct profile *profile, text_list *notes)
{
    array_for_each(file, &profile->files) {
        struct span cut = file_timeline_cut(file);

        if (!file->node.timeline_cut_ns)
            continue;
        notes_add(notes,
                  "The timeline is cut from %s to %s on %s, by --max-size or a full disk; the "
                  "totals cover that time.",
                  words_time(cut.start_ns).text,
                  file->node.timeline_resumed_ns ? words_time(cut.end_ns).text : "the end",
                  profile->hosts.items[file->host]);
        return;
    }
}

static void note_late_start(const struct profile *profile, text_list *notes)
{
    uint64_t start_ns = profile_late_start_ns(profile);

    if (start_ns)
        notes_add(notes,
                  "perfd attached after %s. Regions, MPI calls and CPU time count from the job's "
                  "start; all else covers the last %s.",
                  words_time(start_ns).text,
                  words_time(subtract_capped(profile->wall_ns, start_ns)).text);
}

static void note_pauses(const struct profile *profile, text_list *notes)
{
    uint64_t longest_ns = 0;

    array_for_each(process, &profile->processes) {
        uint64_t paused_ns =
            span_length_ns(process->life) - process_recorded_ns(process, process->life);

        if (!profile_is_launcher(profile, process) && !process->wrapper)
            longest_ns = MAX(longest_ns, paused_ns);
    }
    if (longest_ns > 0)
        notes_add(notes, "Recording was paused for up to %s per process; that time is left out.",
                  words_time(longest_ns).text);
}

static void note_cut_stacks(const struct profile *profile, text_list *notes)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;
    bool *is_cut = memory_new(profile->stacks.nodes.count, sizeof(*is_cut));
    double all = 0;
    double cut = 0;

    for (size_t node = 1; node < profile->stacks.nodes.count; node++)
        is_cut[node] = is_cut[nodes[node].parent] || nodes[node].name == NAME_CUT;
    array_for_each(sample, &profile->measures.samples) {
        if (profile_is_launcher(profile, profile_process_of(profile, sample->origin.thread)))
            continue;
        all += (double)sample->samples;
        cut += is_cut[sample->stack] ? (double)sample->samples : 0;
    }
    if (cut > all * CUT_SHARE_MIN)
        notes_add(notes,
                  "The stacks of %s of the samples are cut, so their outer callers lack them.",
                  words_percent(cut / all).text);
    free(is_cut);
}

static void note_budget(const struct profile *profile, text_list *notes)
{
    double worst = 0;
    double its_budget = 0;
    size_t count = 0;

    array_for_each(thread, &profile->threads) {
        const struct process *process = &profile->processes.items[thread->process];
        double budget = profile->files.items[process->file].node.budget;
        double share = (double)thread->row.cost_ns / (double)MAX(span_length_ns(thread->life), 1);

        /* The row that several threads share has no one lifetime to compare with. */
        if (thread->number < 0 || thread->row.cost_ns < BUDGET_COST_MIN_NS ||
            !(budget > 0 && share > BUDGET_TOLERANCE * budget))
            continue;
        count++;
        its_budget = share > worst ? budget : its_budget;
        worst = MAX(worst, share);
    }
    if (count > 0)
        notes_add(notes,
                  "Measuring exceeded the budget of %s on %zu thread%s, and took up to %s of the "
                  "time; leave hot code out with --exclude or --without.",
                  words_percent(its_budget).text, count, words_plural(count),
                  words_percent(MIN(worst, 1)).text);
}

void notes_on_names(const struct profile *profile, text_list *notes)
{
    bool *outside_mpi = profile_find_paths_outside_mpi(profile);
    struct map by_module = {0};
    const char *module = NULL;
    uint64_t most_ns = 0;
    double all_ns = 0;

    array_for_each(sample, &profile->measures.samples) {
        const struct name *name =
            &profile->names.items[profile->stacks.nodes.items[sample->stack].name];

        if (profile_is_launcher(profile, profile_process_of(profile, sample->origin.thread)))
            continue;
        all_ns += (double)sample->cpu_ns;
        if (!name->unnamed || !outside_mpi[sample->origin.path])
            continue;

        uint64_t module_ns = tally(&by_module, name->module, NULL, sample->cpu_ns);
        module = module_ns > most_ns ? name->module : module;
        most_ns = MAX(most_ns, module_ns);
    }
    if (module && (double)most_ns > all_ns * UNNAMED_SHARE_MIN)
        notes_add(notes,
                  "%s of the CPU time has no names, since %s is stripped; install its debug "
                  "symbols, or give --symbols %s=FILE, and record again.",
                  words_percent((double)most_ns / all_ns).text, module, module);
    map_finish(&by_module);
    free(outside_mpi);
}

static void note_collection(const struct profile *profile, bool only_surprises, text_list *notes)
{
    note_late_start(profile, notes);
    note_budget(profile, notes);
    note_sources(profile, NULL, only_surprises, notes);
    note_thinning(profile, notes);
    note_gaps(profile, notes);
    note_timeline_cut(profile, notes);
    note_pauses(profile, notes);
    note_cut_stacks(profile, notes);
    note_misuses(profile, notes);
}

void notes_on_source(const struct profile *profile, const char *name, text_list *notes)
{
    note_sources(profile, name, false, notes);
}

void notes_on_collection(const struct profile *profile, text_list *notes)
{
    note_collection(profile, false, notes);
}

void notes_on_surprises(const struct profile *profile, text_list *notes)
{
    note_collection(profile, true, notes);
}

void notes_on_cost(const struct profile *profile, text_list *notes)
{
    struct cost cost = profile_cost(profile);
    double cost_ns = (double)cost.daemon_cpu_ns + (double)cost.inside_job_ns;

    /* The daemon's time is no part of the job's, and a share above 100% would look wrong. */
    if (cost.job_cpu_ns >= COMPARABLE_CPU_NS && cost_ns > (double)cost.job_cpu_ns)
        notes_add(
            notes,
            "Estimated cost of recording: %s of the job's CPU time (%s), and another %s in the "
            "daemon.",
            words_percent((double)cost.inside_job_ns / (double)cost.job_cpu_ns).text,
            words_time(cost.inside_job_ns).text, words_time(cost.daemon_cpu_ns).text);
    else if (cost.job_cpu_ns >= COMPARABLE_CPU_NS)
        notes_add(notes,
                  "Estimated cost of recording: %s of the job's CPU time (%s in the job, %s in the "
                  "daemon).",
                  words_percent(cost_ns / (double)cost.job_cpu_ns).text,
                  words_time(cost.inside_job_ns).text, words_time(cost.daemon_cpu_ns).text);
    else if (cost_ns > 0)
        notes_add(notes, "Estimated cost of recording: %s in the job, %s in the daemon.",
                  words_time(cost.inside_job_ns).text, words_time(cost.daemon_cpu_ns).text);
}
