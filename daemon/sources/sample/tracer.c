/* Chooses which threads to stop, and when. */
#include "daemon/sources/sample/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "daemon/job/merge.h"
#include "daemon/sources/sample/stop.h"
#include "shared/util/hash.h"
#include "shared/util/memory.h"
#include "shared/util/wait.h"

/* /proc tells CPU time in hundredths of a second, so more would add nothing. */
#define RATE_MAX_HZ 100
/* A pipe moves this much in one piece. A stop could end a longer read or write early. */
#define QUIET_IO_BYTES 4096
/* Waking the thread twice, beside the time for which it stands still. */
#define STOP_COST_NS (20 * NS_PER_US)
#define WAITING_SAMPLES_MAX 512

struct target {
    pid_t pid;
    pid_t tid;
    uint64_t earlier_user_ns;
};

/* What a thread had done at the last look. */
struct progress {
    uint64_t user_ns;
    uint64_t io_bytes;
    uint64_t round;
};

typedef ARRAY(struct target) target_list;
typedef ARRAY(struct stopped_sample) sample_list;

struct tracer {
    struct sampler *sampler;
    uint64_t period_ns;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t closed;
    bool closing;
    target_list targets;
    sample_list samples;
    int refusal; /* The last errno with which a thread could not be stopped. */

    /* The rest is the tracer thread's alone. */
    struct map progress;
    bool is_behind; /* The daemon has not taken the last samples. */
    uint64_t round;
};

static void deliver(void *context, const struct stopped_sample *sample)
{
    struct tracer *tracer = context;

    pthread_mutex_lock(&tracer->lock);
    array_append(&tracer->samples, *sample);
    pthread_mutex_unlock(&tracer->lock);
}

static bool moves_data(struct target target, struct progress *progress)
{
    char *text = procfs_read(target.pid, target.tid, "io", NULL);
    uint64_t bytes = procfs_find_number(text, "rchar:") + procfs_find_number(text, "wchar:");
    bool moves = bytes - progress->io_bytes > QUIET_IO_BYTES;

    free(text);
    progress->io_bytes = bytes;
    return moves;
}

static void look_at(struct tracer *tracer, struct target target)
{
    union map_value *value = map_put(&tracer->progress, &target, sizeof(target));
    struct task_status status;

    if (!value->pointer) {
        value->pointer = memory_new(1, sizeof(struct progress));
        ((struct progress *)value->pointer)->user_ns = target.earlier_user_ns;
    }

    struct progress *progress = value->pointer;
    progress->round = tracer->round;
    if (procfs_read_status(target.pid, target.tid, &status) < 0 || status.state != 'R' ||
        status.user_ns <= progress->user_ns)
        return;

    struct stopped_sample sample = {target.pid, target.tid, clock_now_ns(),
                                    .cpu_ns = status.user_ns - progress->user_ns};
    int result = 0;
    if (moves_data(target, progress))
        deliver(tracer, &sample);
    else
        result = stop_and_sample(&sample, deliver, tracer);
    progress->user_ns = status.user_ns;

    /* A thread that is just ending refuses too. */
    if (result == -EPERM && procfs_read_status(target.pid, target.tid, &status) == 0 &&
        status.state == 'R') {
        pthread_mutex_lock(&tracer->lock);
        tracer->refusal = -result;
        pthread_mutex_unlock(&tracer->lock);
    }
}

static void forget_ended(struct tracer *tracer)
{
    target_list ended = {0};

    map_for_each(entry, &tracer->progress) {
        if (((struct progress *)entry->value.pointer)->round != tracer->round) {
            memcpy(array_push(&ended), map_entry_key(entry), sizeof(struct target));
            free(entry->value.pointer);
        }
    }
    array_for_each(target, &ended)
        map_remove(&tracer->progress, target, sizeof(*target));
    array_finish(&ended);
}

/* Waits for a random time, so that no cycle of the job lines up. Returns false when closing. */
static bool await_round(struct tracer *tracer, target_list *targets)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t due_ns = now_ns + tracer->period_ns / 2 + hash_mix(now_ns, 0) % tracer->period_ns;

    pthread_mutex_lock(&tracer->lock);
    while (!tracer->closing && wait_until(&tracer->closed, &tracer->lock, due_ns))
        continue;

    bool goes_on = !tracer->closing;
    targets->count = 0;
    array_for_each(target, &tracer->targets)
        array_append(targets, *target);
    tracer->is_behind = tracer->samples.count >= WAITING_SAMPLES_MAX;
    pthread_mutex_unlock(&tracer->lock);
    return goes_on;
}

static void *run_tracer(void *context)
{
    struct tracer *tracer = context;
    target_list targets = {0};

    while (await_round(tracer, &targets)) {
        if (tracer->is_behind)
            continue;
        tracer->round++;
        array_for_each(target, &targets)
            look_at(tracer, *target);
        forget_ended(tracer);
    }
    tracer->round++;
    forget_ended(tracer);
    array_finish(&targets);
    return NULL;
}

int tracer_create(struct sampler *sampler, struct tracer **created, struct error *reason)
{
    int result = stop_probe(reason);
    if (result < 0)
        return result;

    struct tracer *tracer = memory_new(1, sizeof(*tracer));
    tracer->sampler = sampler;
    tracer->period_ns = NS_PER_S / MIN(sampler->recorder->options->rate_hz, RATE_MAX_HZ);
    pthread_mutex_init(&tracer->lock, NULL);
    wait_condition_init(&tracer->closed);
    result = pthread_create(&tracer->thread, NULL, run_tracer, tracer);
    if (result) {
        free(tracer);
        return error_set(reason, result, "no thread could be started for ptrace");
    }
    *created = tracer;
    return 0;
}

void tracer_destroy(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    tracer->closing = true;
    pthread_cond_signal(&tracer->closed);
    pthread_mutex_unlock(&tracer->lock);
    pthread_join(tracer->thread, NULL);

    array_for_each(sample, &tracer->samples)
        free((void *)sample->input.stack);
    array_finish(&tracer->samples);
    array_finish(&tracer->targets);
    map_finish(&tracer->progress);
    pthread_cond_destroy(&tracer->closed);
    pthread_mutex_destroy(&tracer->lock);
    free(tracer);
}

static void take_sample(struct sampler *sampler, const struct stopped_sample *sample)
{
    struct recorder *recorder = sampler->recorder;
    const struct process *process = tasks_find_process(recorder, sample->pid);
    struct thread *thread = process ? tasks_find_thread(process, sample->tid) : NULL;
    uint32_t stack;

    if (!thread)
        return;
    if (sample->input.stack) {
        stack = sampler_unwind(sampler, thread, &sample->input, sample->stopped_ns + STOP_COST_NS);
    } else {
        stack = dictionary_special_stack(&recorder->dictionary, 0, SITE_CUT);
        stack = dictionary_special_stack(&recorder->dictionary, stack, SITE_UNKNOWN);
    }
    merge_add_sample(thread, (struct pending_sample){sample->time_ns, sample->cpu_ns, stack});
}

void tracer_drain(struct tracer *tracer)
{
    struct recorder *recorder = tracer->sampler->recorder;

    pthread_mutex_lock(&tracer->lock);
    sample_list samples = tracer->samples;
    int refusal = tracer->refusal;
    tracer->samples = (sample_list){0};
    tracer->targets.count = 0;
    array_for_each(process, &recorder->processes) {
        array_for_each(thread, &(*process)->threads) {
            if ((*thread)->tid && !(*thread)->end_ns)
                array_append(&tracer->targets, ((struct target){(*process)->pid, (*thread)->tid,
                                                                (*thread)->earlier_user_ns}));
        }
    }
    pthread_mutex_unlock(&tracer->lock);

    array_for_each(sample, &samples) {
        take_sample(tracer->sampler, sample);
        free((void *)sample->input.stack);
    }
    array_finish(&samples);
    if (refusal)
        recorder_note(recorder, source_name(SOURCE_SAMPLE),
                      "ptrace was refused for some threads; a debugger may hold them, or, where "
                      "kernel.yama.ptrace_scope is 1, put perfd-run behind the launcher");
}
