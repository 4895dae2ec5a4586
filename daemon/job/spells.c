/* Adds spells to the totals and the timeline. */
#include "daemon/job/spells.h"

#include "daemon/recorder.h"
#include "shared/util/memory.h"

/* Past this many rows, spells are no longer told apart by their path or their thief. */
#define SCHED_TOTALS_MAX (1U << 19)
/* The timeline shows no shorter detail. */
#define RUN_SPAN_NS NS_PER_MS

struct total_key {
    uint32_t thread;
    uint32_t path;
    uint32_t state;
    uint32_t subject;
};

void spells_add(struct thread *thread, const struct spell *spell)
{
    if (!thread->spells)
        thread->spells = memory_new(1, sizeof(*thread->spells));

    struct thread_spells *spells = thread->spells;
    if (spells->pending.count < spells->pending.capacity)
        spells->pending.items[spells->pending.count++] = *spell;
    else
        array_append(&spells->pending, *spell);
}

static void add_entry(struct timeline *timeline, const struct spell_run *run)
{
    size_t index = timeline_add_entry(timeline, TIMELINE_SPELL, run->start_ns, run->end_ns);
    Perfd__V1__SchedChunk *chunk = &timeline->spells;

    chunk->time_ns[index] = run->time_ns;
    chunk->threads[index] = run->total->thread;
    chunk->paths[index] = run->total->path;
    chunk->states[index] = run->total->state;
    chunk->subjects[index] = run->total->subject;
    chunk->preemptions[index] = run->preemptions;
    chunk->migrations[index] = run->migrations;
}

static void end_run(const struct process *process, struct spell_run *run)
{
    if (run->end_ns && tasks_wants_timeline(process))
        add_entry(&process->recorder->timeline, run);
    *run = (struct spell_run){.total = run->total};
}

static Perfd__V1__SchedTotal *find_total(struct recorder *recorder, struct total_key key)
{
    struct ledger *ledger = &recorder->ledger;

    if (ledger_count(ledger, LEDGER_SCHED_TOTALS) >= SCHED_TOTALS_MAX &&
        !ledger_find(ledger, LEDGER_SCHED_TOTALS, &key, sizeof(key))) {
        if (key.path)
            key.path = dictionary_path(&recorder->dictionary, 0, SITE_UNKNOWN);
        if (key.state == PERFD__V1__SCHED_TOTAL__STATE__RUNNABLE)
            key.subject = 0;
    }

    Perfd__V1__SchedTotal *total = ledger_put(ledger, LEDGER_SCHED_TOTALS, &key, sizeof(key));
    total->thread = key.thread;
    total->path = key.path;
    total->state = key.state;
    total->subject = key.subject;
    return total;
}

static struct spell_run *find_run(struct thread *thread, const struct spell *spell)
{
    struct recorder *recorder = thread->process->recorder;
    struct thread_spells *spells = thread->spells;
    uint32_t path = spell->state == PERFD__V1__SCHED_TOTAL__STATE__RUNNING ? 0 : thread->path;

    if (path == TRACK_PATH_UNKNOWN)
        path = dictionary_path(&recorder->dictionary, 0, SITE_UNKNOWN);
    for (struct spell_run *run = spells->runs; run < spells->runs + SPELL_RUN_COUNT; run++) {
        const Perfd__V1__SchedTotal *total = run->total;

        if (total && total->path == path && total->state == spell->state &&
            total->subject == spell->subject)
            return run;
    }

    struct spell_run *run = &spells->runs[spells->next_run++ % SPELL_RUN_COUNT];
    end_run(thread->process, run);
    run->total = find_total(
        recorder, (struct total_key){thread->row->id, path, spell->state, spell->subject});
    return run;
}

static void credit(struct thread *thread, const struct spell *spell)
{
    struct spell_run *run = find_run(thread, spell);
    uint64_t time_ns = spell->end_ns - spell->start_ns;
    bool continues = spell->start_ns == run->end_ns && run->time_ns == run->end_ns - run->start_ns;

    if (!continues && spell->end_ns > run->start_ns + RUN_SPAN_NS)
        end_run(thread->process, run);
    if (!run->end_ns)
        run->start_ns = spell->start_ns;
    run->end_ns = spell->end_ns;
    run->time_ns += time_ns;
    run->preemptions += spell->preempts;
    run->migrations += spell->migrates;
    run->total->time_ns += time_ns;
    run->total->preemptions += spell->preempts;
    run->total->migrations += spell->migrates;
    ledger_touch(run->total);
}

static void credit_outside_pauses(struct thread *thread, struct spell spell)
{
    struct pause_span rest = {spell.start_ns, spell.end_ns};

    if (rest.start_ns == rest.end_ns && !pauses_cover(thread->process, rest.start_ns))
        credit(thread, &spell);
    for (struct pause_span part; pauses_take_recorded(thread->process, &rest, &part);) {
        spell.start_ns = part.start_ns;
        spell.end_ns = part.end_ns;
        credit(thread, &spell);
        spell.preempts = spell.migrates = false;
    }
}

void spells_merge_until(struct thread *thread, uint64_t time_ns)
{
    struct thread_spells *spells = thread->spells;

    if (!spells)
        return;
    while (spells->merged_count < spells->pending.count && spells_next_ns(spells) <= time_ns)
        credit_outside_pauses(thread, spells->pending.items[spells->merged_count++]);
    if (spells->merged_count == spells->pending.count)
        spells->merged_count = spells->pending.count = 0;
}

static void end_runs(struct thread *thread)
{
    for (size_t i = 0; thread->spells && i < SPELL_RUN_COUNT; i++)
        end_run(thread->process, &thread->spells->runs[i]);
}

void spells_finish_thread(struct thread *thread)
{
    end_runs(thread);
    if (thread->spells)
        array_finish(&thread->spells->pending);
    free(thread->spells);
}

void spells_flush(struct recorder *recorder)
{
    array_for_each(process, &recorder->processes) {
        array_for_each(thread, &(*process)->threads)
            end_runs(*thread);
    }
}
