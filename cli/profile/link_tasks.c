/* Links who did things: processes and threads. */
#include "cli/profile/ids.h"
#include "cli/profile/link.h"

static uint32_t add_process(struct profile *profile, struct file *file,
                            const Perfd__V1__Process *row)
{
    uint64_t end_ns = row->end_ns ? row->end_ns : file->node.now_ns;

    *array_push(&profile->processes) = (struct process){
        .row = *row,
        .file = (uint32_t)(file - profile->files.items),
        .parent = row->parent ? ids_find(file, ID_PROCESS, row->parent).index : PROFILE_NONE,
        .rank = MAX(row->rank, -1),
        .undefined = row->id == 0,
        .life = {row->start_ns, MAX(end_ns, row->start_ns)},
    };
    ids_define(file, ID_PROCESS, row->id, profile->processes.count - 1, 0);
    return (uint32_t)profile->processes.count - 1;
}

/* The undefined processes of a file share id 0, and so do its undefined threads. */
uint32_t link_process(struct profile *profile, struct file *file, uint32_t id)
{
    uint32_t index = ids_find(file, ID_PROCESS, id).index;
    Perfd__V1__Process undefined = PERFD__V1__PROCESS__INIT;

    if (index == PROFILE_NONE)
        index = ids_find(file, ID_PROCESS, 0).index;
    undefined.rank = -1;
    undefined.state = PERFD__V1__PROCESS__STATE__UNKNOWN;
    return index == PROFILE_NONE ? add_process(profile, file, &undefined) : index;
}

static uint32_t add_thread(struct profile *profile, struct file *file, const Perfd__V1__Thread *row)
{
    uint32_t process = link_process(profile, file, row->process);
    uint64_t end_ns = row->end_ns ? row->end_ns : profile->processes.items[process].life.end_ns;

    *array_push(&profile->threads) = (struct thread){
        .row = *row,
        .process = process,
        .number = MAX(row->number, -1),
        .life = {row->start_ns, MAX(end_ns, row->start_ns)},
    };
    ids_define(file, ID_THREAD, row->id, profile->threads.count - 1, 0);
    return (uint32_t)profile->threads.count - 1;
}

uint32_t link_find_thread(const struct file *file, uint32_t id)
{
    return ids_find(file, ID_THREAD, id).index;
}

uint32_t link_thread(struct profile *profile, struct file *file, uint32_t id)
{
    uint32_t index = ids_find(file, ID_THREAD, id).index;

    if (index == PROFILE_NONE)
        index = ids_find(file, ID_THREAD, 0).index;
    if (index != PROFILE_NONE)
        return index;

    Perfd__V1__Thread undefined = PERFD__V1__THREAD__INIT;
    undefined.number = -1;
    return add_thread(profile, file, &undefined);
}

void link_tasks(struct profile *profile, struct file *file, struct rows *rows)
{
    array_sort(&rows->processes, ids_compare_rows);
    array_for_each(process, &rows->processes)
        add_process(profile, file, process);
    array_sort(&rows->threads, ids_compare_rows);
    array_for_each(thread, &rows->threads)
        add_thread(profile, file, thread);

    array_for_each(pause, &rows->pauses) {
        uint32_t index = link_process(profile, file, pause->process);
        struct process *process = &profile->processes.items[index];

        *array_push(&process->pauses) =
            (struct span){pause->start_ns, pause->end_ns ? pause->end_ns : process->life.end_ns};
    }
}
