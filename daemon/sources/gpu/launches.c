/* Ties what ran on a device to the call that started it, and that to a path and a stack. */
#include "daemon/sources/gpu/state.h"

/* So many later calls make one be forgotten. */
#define LAUNCHES_KEPT (1U << 17)
#define LAST_STACKS_MAX 65536

static struct launch unknown_launch(const struct gpu_user *user, uint64_t time_ns)
{
    const struct process *process = user->process;

    return (struct launch){.thread = process->main_thread->row->id,
                           .path = TRACK_PATH_UNKNOWN,
                           .is_paused = pauses_cover(process, time_ns)};
}

void gpu_note_call(struct gpu_user *user, const struct gpu_record *call, struct launch *launch)
{
    const struct history *history = history_find(user->process, call->tid);
    /* The clocks of the two sides agree far better than this lies inside the call. */
    uint64_t middle_ns = call->start_ns + (call->end_ns - call->start_ns) / 2;

    *launch = unknown_launch(user, middle_ns);
    launch->correlation = call->correlation;
    launch->tid = call->tid;
    launch->time_ns = call->start_ns;
    if (history) {
        size_t seen = history_sighting_from(history, call->start_ns);

        launch->thread = history->thread;
        launch->path = history_move_at(history, middle_ns)->path;
        if (seen < history->sightings.count &&
            history->sightings.items[seen].time_ns <= call->end_ns)
            launch->stack = history->sightings.items[seen].stack;
    }
    if (!call->correlation || call->kind != GPU_CALL)
        return;

    /* A call of the runtime shares its correlation with the driver's call inside it. */
    struct launch *kept = array_at(&user->launches, call->correlation % LAUNCHES_KEPT);
    if (kept->correlation != call->correlation || !kept->stack)
        *kept = *launch;
}

bool gpu_find_launch(const struct gpu_user *user, const struct gpu_record *record,
                     struct launch *launch)
{
    size_t index = record->correlation % LAUNCHES_KEPT;
    bool is_known = record->correlation && index < user->launches.count &&
                    user->launches.items[index].correlation == record->correlation;

    *launch = is_known ? user->launches.items[index] : unknown_launch(user, record->start_ns);
    return is_known;
}

bool gpu_guess_stack(struct gpu_user *user, uint32_t site, struct launch *launch)
{
    const uint32_t key[] = {launch->thread, launch->path, site};

    if (!launch->stack) {
        launch->stack = (uint32_t)map_get(&user->last_stacks, key, sizeof(key)).number;
        return launch->stack;
    }
    if (user->last_stacks.count >= LAST_STACKS_MAX)
        map_finish(&user->last_stacks);
    map_put(&user->last_stacks, key, sizeof(key))->number = launch->stack;
    return false;
}
