/* The state of each thread, and who has each CPU. */
#include "daemon/sources/sched/states.h"

#include "daemon/job/spells.h"
#include "daemon/sources/sched/thieves.h"
#include "shared/util/memory.h"

#define NO_CPU UINT32_MAX
#define NO_THIEF 0
/* Switch records leave a gap between two threads of the job, in which nobody else ran. */
#define HANDOVER_NS (10 * NS_PER_US)
/* A thread that has had no event for this long is looked up in /proc, if its state is unknown. */
#define SILENCE_NS (10 * NS_PER_MS)

enum state {
    STATE_RUNNING = PERFD__V1__SCHED_TOTAL__STATE__RUNNING,
    STATE_RUNNABLE = PERFD__V1__SCHED_TOTAL__STATE__RUNNABLE,
    STATE_BLOCKED = PERFD__V1__SCHED_TOTAL__STATE__BLOCKED,
    STATE_UNKNOWN,
    STATE_ENDED,
};

struct schedule {
    struct thread *thread;
    enum state state;
    uint64_t since_ns; /* How far its spells have been handed over. */
    uint32_t cpu;      /* That it has, or waits for. */
    uint32_t last_cpu; /* That it last ran on. */
    uint32_t place;    /* Among those that wait for the CPU. */
    uint32_t block;    /* A perfd.v1.SchedTotal.Block. */
    uint32_t thief;    /* Its own id as one, once it has needed one. */
    bool was_preempted;
};

struct cpu {
    ARRAY(struct schedule *) waiting;
    uint64_t changed_ns;  /* Of the last switch. */
    uint32_t job_thief;   /* The job's task that had it last. */
    uint32_t other_thief; /* The task that probably has it otherwise, if that is known. */
    bool is_with_the_job;
};

struct states {
    struct recorder *recorder;
    ARRAY(struct cpu) cpus;
    uint64_t switch_count;
};

struct states *states_create(struct recorder *recorder)
{
    struct states *states = memory_new(1, sizeof(*states));

    states->recorder = recorder;
    return states;
}

void states_destroy(struct states *states)
{
    array_for_each(cpu, &states->cpus)
        array_finish(&cpu->waiting);
    array_finish(&states->cpus);
    free(states);
}

uint64_t states_switch_count(const struct states *states)
{
    return states->switch_count;
}

static void hand_over(struct schedule *schedule, enum state state, uint32_t subject,
                      uint64_t time_ns, bool migrates)
{
    struct thread *thread = schedule->thread;
    uint64_t end_ns = MAX(MIN(time_ns, thread->end_ns ?: UINT64_MAX), schedule->since_ns);

    if (end_ns > schedule->since_ns || migrates || schedule->was_preempted)
        spells_add(thread, &(struct spell){schedule->since_ns, end_ns, subject, (uint8_t)state,
                                           schedule->was_preempted, migrates});
    if (state == STATE_RUNNING)
        thread->process->running_ns += end_ns - schedule->since_ns;
    schedule->was_preempted = false;
    schedule->since_ns = end_ns;
}

static void change(struct states *states, struct schedule *schedule, enum state state, uint32_t cpu)
{
    if (schedule->state == STATE_RUNNABLE) {
        struct cpu *queue = &states->cpus.items[schedule->cpu];

        queue->waiting.items[queue->waiting.count - 1]->place = schedule->place;
        array_swap_remove(&queue->waiting, schedule->place);
    }
    schedule->state = state;
    schedule->cpu = cpu;
    if (state == STATE_RUNNING)
        schedule->last_cpu = cpu;
    if (state == STATE_RUNNABLE) {
        struct cpu *queue = array_at(&states->cpus, cpu);

        schedule->place = (uint32_t)queue->waiting.count;
        *array_at(&queue->waiting, schedule->place) = schedule;
    }
}

void states_watch(struct thread *thread, uint64_t time_ns)
{
    if (thread->schedule)
        return;
    thread->schedule = memory_new(1, sizeof(*thread->schedule));
    *thread->schedule =
        (struct schedule){thread, STATE_UNKNOWN, time_ns, .cpu = NO_CPU, .last_cpu = NO_CPU};
}

/* Returns null for a task whose process has yet to be found, or has been removed. */
static struct schedule *find(struct states *states, struct sched_task task, uint64_t time_ns)
{
    const pid_t key[] = {task.pid, task.tid};
    struct thread *thread =
        task.tid ? map_get(&states->recorder->threads_by_tid, key, sizeof(key)).pointer : NULL;

    if (thread && thread->schedule)
        return thread->schedule;
    if (!thread) {
        struct process *process = task.tid ? tasks_find_process(states->recorder, task.pid) : NULL;

        if (!process)
            return NULL;
        thread = tasks_add_thread(process, task.tid, time_ns);
    }

    states_watch(thread, thread->process->followed ? MIN(thread->start_ns, time_ns) : time_ns);
    return thread->schedule;
}

/*
 * A task that is not the job's has had the CPU since its last switch. Before that, those that wait
 * for it were kept waiting by the job itself, or they would have been handed over then.
 */
static void blame_other(struct states *states, struct cpu *cpu, const struct sched_event *event)
{
    bool is_handover = event->flags & SCHED_OTHER_IS_UNKNOWN && cpu->job_thief &&
                       event->time_ns < cpu->changed_ns + HANDOVER_NS;

    if (!cpu->waiting.count || is_handover)
        return;

    uint32_t thief = thieves_other(states->recorder, event);
    array_for_each(waiter, &cpu->waiting) {
        if ((*waiter)->since_ns < cpu->changed_ns)
            hand_over(*waiter, STATE_RUNNABLE, cpu->job_thief, cpu->changed_ns, false);
        hand_over(*waiter, STATE_RUNNABLE, thief, event->time_ns, false);
    }
}

/* If it leaves a CPU's queue for another's, nobody has yet said who that CPU's present task is. */
static void end_wait(struct states *states, struct schedule *schedule, uint32_t next_cpu,
                     uint64_t time_ns, bool migrates)
{
    const struct cpu *cpu = &states->cpus.items[schedule->cpu];

    if (schedule->cpu == next_cpu || cpu->is_with_the_job) {
        hand_over(schedule, STATE_RUNNABLE, cpu->job_thief, time_ns, migrates);
        return;
    }
    hand_over(schedule, STATE_RUNNABLE, cpu->job_thief, cpu->changed_ns, false);
    hand_over(schedule, STATE_RUNNABLE, cpu->other_thief, time_ns, migrates);
}

static bool has_moved(const struct schedule *schedule, uint32_t cpu)
{
    return schedule->last_cpu != NO_CPU && schedule->last_cpu != cpu;
}

static void leave(struct states *states, struct schedule *schedule, const struct sched_event *event)
{
    struct thread *thread = schedule->thread;
    uint16_t flags = event->flags;

    /* Now and then the kernel does not tell of an entry. The counts that go with it still hold. */
    if (schedule->state != STATE_RUNNING)
        hand_over(schedule, STATE_RUNNABLE, NO_THIEF, schedule->since_ns,
                  has_moved(schedule, event->cpu));
    hand_over(schedule, STATE_RUNNING, event->cpu, event->time_ns, false);
    schedule->last_cpu = event->cpu;
    schedule->block = flags & SCHED_AWAITS_IO ? PERFD__V1__SCHED_TOTAL__BLOCK__UNINTERRUPTIBLE
                      : flags & SCHED_SLEEPS  ? PERFD__V1__SCHED_TOTAL__BLOCK__SLEEP
                                              : PERFD__V1__SCHED_TOTAL__BLOCK__UNSPECIFIED;
    if (flags & SCHED_ENDS) {
        change(states, schedule, STATE_ENDED, NO_CPU);
        if (!thread->end_ns && thread != thread->process->main_thread)
            tasks_end_thread(thread, event->time_ns);
    } else if (flags & (SCHED_BLOCKS | SCHED_SLEEPS | SCHED_AWAITS_IO)) {
        change(states, schedule, STATE_BLOCKED, NO_CPU);
    } else {
        change(states, schedule, STATE_RUNNABLE, event->cpu);
        schedule->was_preempted = !thread->end_ns || thread->end_ns > event->time_ns;
    }
}

static void enter(struct states *states, struct schedule *schedule, const struct sched_event *event)
{
    bool migrates = has_moved(schedule, event->cpu);

    if (schedule->state == STATE_RUNNABLE)
        end_wait(states, schedule, event->cpu, event->time_ns, migrates);
    else if (schedule->state == STATE_BLOCKED)
        hand_over(schedule, STATE_BLOCKED, schedule->block, event->time_ns, migrates);
    else if (schedule->state == STATE_RUNNING)
        hand_over(schedule, STATE_RUNNING, schedule->cpu, event->time_ns, false);
    else
        hand_over(schedule, STATE_RUNNABLE, NO_THIEF, event->time_ns, false);
    change(states, schedule, STATE_RUNNING, event->cpu);
    if (!schedule->thief)
        schedule->thief = thieves_own(schedule->thread->process);
}

/* One that was about to block is woken while it still runs, or waits. */
static void wake(struct states *states, const struct sched_event *event)
{
    struct schedule *schedule = find(states, event->entering, event->time_ns);

    if (!schedule || (schedule->state != STATE_BLOCKED && schedule->state != STATE_UNKNOWN))
        return;
    hand_over(schedule, STATE_BLOCKED, schedule->block ?: PERFD__V1__SCHED_TOTAL__BLOCK__SLEEP,
              event->time_ns, false);
    change(states, schedule, STATE_RUNNABLE, event->cpu);
}

void states_take(struct states *states, const struct sched_event *event)
{
    if (event->cpu >= SCHED_CPUS_MAX)
        return;
    if (event->flags & SCHED_WAKE) {
        wake(states, event);
        return;
    }

    struct cpu *cpu = array_at(&states->cpus, event->cpu);
    struct schedule *leaving = find(states, event->leaving, event->time_ns);
    struct schedule *entering = find(states, event->entering, event->time_ns);
    if (!event->leaving.pid)
        blame_other(states, cpu, event);
    if (entering)
        enter(states, entering, event);
    if (leaving)
        leave(states, leaving, event);
    states->switch_count += leaving != NULL;

    cpu->changed_ns = event->time_ns;
    cpu->is_with_the_job = event->entering.pid;
    if (entering)
        cpu->job_thief = entering->thief;
    if (!event->entering.pid && cpu->waiting.count)
        cpu->other_thief = thieves_other(states->recorder, event);
    else
        cpu->other_thief = NO_THIEF;
}

static void look_up_state(struct states *states, struct schedule *schedule)
{
    const struct thread *thread = schedule->thread;
    struct task_status status;

    if (procfs_read_status(thread->process->pid, thread->tid, &status) < 0 || status.state == 'Z') {
        change(states, schedule, STATE_ENDED, NO_CPU);
    } else if (status.state == 'R') {
        change(states, schedule, STATE_RUNNING, status.cpu);
    } else {
        schedule->block = status.state == 'D' ? PERFD__V1__SCHED_TOTAL__BLOCK__UNINTERRUPTIBLE
                                              : PERFD__V1__SCHED_TOTAL__BLOCK__SLEEP;
        change(states, schedule, STATE_BLOCKED, NO_CPU);
    }
}

static void advance(struct states *states, struct schedule *schedule, uint64_t time_ns)
{
    if (schedule->state == STATE_RUNNING)
        hand_over(schedule, STATE_RUNNING, schedule->cpu, time_ns, false);
    else if (schedule->state == STATE_BLOCKED)
        hand_over(schedule, STATE_BLOCKED, schedule->block, time_ns, false);
    else if (schedule->state == STATE_RUNNABLE &&
             (states->cpus.items[schedule->cpu].is_with_the_job ||
              states->cpus.items[schedule->cpu].other_thief))
        end_wait(states, schedule, NO_CPU, time_ns, false);
}

void states_advance(struct states *states, uint64_t horizon_ns)
{
    array_for_each(process, &states->recorder->processes) {
        uint64_t time_ns = MIN(horizon_ns, (*process)->end_noticed_ns ?: UINT64_MAX);

        array_for_each(thread, &(*process)->threads) {
            struct schedule *schedule = (*thread)->schedule;

            if (!schedule)
                continue;
            if (schedule->state == STATE_UNKNOWN && schedule->since_ns + SILENCE_NS < time_ns)
                look_up_state(states, schedule);
            advance(states, schedule, time_ns);
        }
    }
}

void states_reset(struct states *states, uint64_t horizon_ns)
{
    array_for_each(process, &states->recorder->processes) {
        array_for_each(thread, &(*process)->threads) {
            struct schedule *schedule = (*thread)->schedule;

            if (!schedule)
                continue;
            change(states, schedule, STATE_UNKNOWN, NO_CPU);
            schedule->since_ns = MAX(schedule->since_ns, horizon_ns);
        }
    }
}

void states_release(struct states *states, struct thread *thread, uint64_t end_ns)
{
    struct schedule *schedule = thread->schedule;

    if (!schedule)
        return;
    if (end_ns)
        advance(states, schedule, end_ns);
    change(states, schedule, STATE_ENDED, NO_CPU);
    free(schedule);
    thread->schedule = NULL;
}
