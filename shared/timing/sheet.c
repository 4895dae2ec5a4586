/* Filling a sheet of timers. */
#include "shared/timing/sheet.h"

#include <string.h>

#include "shared/util/text.h"

static void add_extremes(struct timing_figures *figures, double min_s, double max_s)
{
    figures->min_s = figures->has_extremes ? MIN(figures->min_s, min_s) : min_s;
    figures->max_s = MAX(figures->max_s, max_s);
    figures->has_extremes = true;
}

void timing_figures_add(struct timing_figures *figures, const struct timing_figures *other)
{
    figures->is_on |= other->is_on;
    figures->calls += other->calls;
    figures->recursions += other->recursions;
    figures->wall_s += other->wall_s;
    figures->user_s += other->user_s;
    figures->system_s += other->system_s;
    figures->bytes += other->bytes;
    figures->estimated_cost_s += other->estimated_cost_s;
    figures->measured_cost_s += other->measured_cost_s;
    for (size_t i = 0; i < COUNTERS_MAX; i++)
        figures->counts[i] += other->counts[i];
    if (other->has_extremes)
        add_extremes(figures, other->min_s, other->max_s);
}

void timing_figures_add_sum(struct timing_figures *figures, enum timer_sum_kind kind, uint32_t key,
                            double value)
{
    switch (kind) {
    case TIMER_SUM_GIVEN_CALLS:
        figures->calls += timing_count_of(value);
        break;
    case TIMER_SUM_GIVEN_S:
        figures->wall_s += value;
        break;
    case TIMER_SUM_GIVEN_MIN_S:
        if (value > 0)
            add_extremes(figures, value, value);
        break;
    case TIMER_SUM_GIVEN_MAX_S:
        figures->max_s = MAX(figures->max_s, value);
        break;
    case TIMER_SUM_USER_S:
        figures->user_s += value;
        break;
    case TIMER_SUM_SYSTEM_S:
        figures->system_s += value;
        break;
    case TIMER_SUM_BYTES:
        figures->bytes += value;
        break;
    case TIMER_SUM_OVERHEAD_S:
        figures->measured_cost_s += value;
        break;
    case TIMER_SUM_COUNTER:
        if (key < COUNTERS_MAX)
            figures->counts[key] += value;
        break;
    default:
        break;
    }
}

struct timing_row *timing_sheet_put(struct timing_sheet *sheet, uint32_t thread, const char *name)
{
    struct timing_thread *timers = array_at(&sheet->threads, thread);
    union map_value *index = map_put(&timers->indexes, name, strlen(name));

    if (!index->number) {
        array_push(&timers->rows)->name = text_copy(name);
        index->number = timers->rows.count;
    }
    return array_at(&timers->rows, index->number - 1);
}

/* From 1, or 0 if there is no such row. */
static uint64_t find_number(const struct timing_thread *thread, const char *name)
{
    return map_get(&thread->indexes, name, strlen(name)).number;
}

const struct timing_row *timing_thread_find(const struct timing_thread *thread, const char *name)
{
    uint64_t number = find_number(thread, name);

    return number ? &thread->rows.items[number - 1] : NULL;
}

void timing_sheet_add_parent(struct timing_sheet *sheet, uint32_t thread, const char *name,
                             const char *parent, uint64_t count)
{
    struct timing_row *row = timing_sheet_put(sheet, thread, name);
    const struct timing_thread *timers = array_at(&sheet->threads, thread);
    uint64_t number = parent ? find_number(timers, parent) : 0;
    uint32_t index = number ? (uint32_t)(number - 1) : TIMING_ROOT;

    array_for_each(known, &row->parents) {
        if (known->row == index) {
            known->count += count;
            return;
        }
    }
    array_append(&row->parents, ((struct timing_parent){index, count}));
}

void timing_sheet_finish(struct timing_sheet *sheet)
{
    array_for_each(thread, &sheet->threads) {
        array_for_each(row, &thread->rows) {
            free(row->name);
            array_finish(&row->parents);
        }
        array_finish(&thread->rows);
        map_finish(&thread->indexes);
    }
    array_finish(&sheet->threads);
}

void timing_print_name(const char *name, size_t width, const struct timing_options *options,
                       FILE *stream)
{
    const char *quote = options->dopr_quotes ? "\"" : "";

    fprintf(stream, "%s%s%s%*s", quote, name, quote, (int)(width - MIN(width, strlen(name))), "");
}
