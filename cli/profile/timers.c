/* Links GPTL's timers. */
#include "cli/profile/timers.h"

#include "cli/profile/link.h"

/* A process with more threads than this is damage. */
#define THREAD_NUMBERS_MAX (1U << 20)

void timers_link(struct profile *profile, struct file *file, const struct rows *rows)
{
    struct timers *timers = &profile->timers;
    struct map numbers = {0}; /* From an id to an index plus 1. */

    array_for_each(row, &rows->timers) {
        Perfd__V1__Timer timer = *row;

        if (!row->order || row->thread_number >= THREAD_NUMBERS_MAX)
            continue;
        timer.process = link_process(profile, file, row->process);
        timer.site = link_name(profile, file, row->site);
        array_append(&timers->rows, timer);
        map_put(&numbers, &row->id, sizeof(row->id))->number = timers->rows.count;
    }
    array_for_each(row, &rows->timer_sums) {
        uint64_t number = map_get(&numbers, &row->timer, sizeof(row->timer)).number;
        Perfd__V1__TimerSum sum = *row;

        if (!row->order || !number)
            continue;
        sum.timer = (uint32_t)number - 1;
        if (row->kind == PERFD__V1__TIMER_SUM__KIND__PARENT)
            sum.key = row->key ? link_name(profile, file, row->key) : PROFILE_NONE;
        array_append(&timers->sums, sum);
    }
    map_finish(&numbers);
}
