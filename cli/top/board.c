/* Fills the panes with the tables of a moment, filtered and sorted. */
#include "cli/top/board.h"

#include <string.h>

#include "cli/profile/measures.h"
#include "cli/views/sampled.h"
#include "shared/util/memory.h"

static bool cell_matches(const struct column *column, const struct cell *cell, const char *text)
{
    if (!cell->known)
        return false;
    if (column->type < COLUMN_PATH)
        return strcasestr(cell->text, text);
    if (column->type > COLUMN_PATH)
        return false;
    for (const struct table_path *path = cell->path; path; path = path->parent) {
        if (strcasestr(path->name, text))
            return true;
    }
    return false;
}

static bool row_matches(const struct table *table, size_t row, const char *text)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        if (cell_matches(&table->columns.items[i], &table_row(table, row)[i], text))
            return true;
    }
    return false;
}

/* Returns the column that a filter such as "0-3,8" is about, or null if it is text. */
static const char *parse_numbers(const struct pane *pane, rank_list *numbers)
{
    static const char *const columns[] = {"rank", "pid", "tid"};
    struct error ignored;
    char list[FILTER_SIZE];
    size_t length = strlen(pane->filter);

    /* The user may be about to type the rest. */
    while (length > 0 && strchr(",-", pane->filter[length - 1]))
        length--;
    snprintf(list, sizeof(list), "%.*s", (int)length, pane->filter);
    if (length == 0 || rank_list_parse(list, numbers, &ignored) < 0)
        return NULL;
    for (size_t i = 0; i < LENGTH(columns) && table_row_count(&pane->source); i++) {
        if (table_get(&pane->source, 0, columns[i]).known)
            return columns[i];
    }
    return NULL;
}

/* A function that was only seen as a caller matters to whoever seeks it, or sorts by the total. */
static bool is_worth_a_row(const struct pane *pane, size_t row)
{
    struct cell share = table_get(&pane->source, row, "share");

    return !share.known || share.number > 0 || (pane->sort && strcmp(pane->sort, "total") == 0);
}

static void filter_rows(struct pane *pane)
{
    const struct table *source = &pane->source;
    rank_list numbers = {0};
    const char *column = parse_numbers(pane, &numbers);

    table_add_columns(&pane->table, source->columns.items, source->columns.count);
    for (size_t row = 0; row < table_row_count(source); row++) {
        if (column ? rank_list_contains(&numbers, (int32_t)table_get(source, row, column).integer)
            : *pane->filter ? row_matches(source, row, pane->filter)
                            : is_worth_a_row(pane, row))
            table_add_cells(&pane->table, table_row(source, row), source->columns.count);
    }
    array_finish(&numbers);
}

/* Rows with nothing in the sorted column stay last. */
static void reverse_rows(struct table *table, int column)
{
    size_t width = table->columns.count;
    size_t end = table_row_count(table);

    while (end > 0 && column >= 0 && !table_row(table, end - 1)[column].known)
        end--;
    for (size_t row = 0; row < end / 2; row++) {
        for (size_t i = 0; i < width; i++) {
            struct cell *upper = &table->cells.items[row * width + i];
            struct cell *lower = &table->cells.items[(end - 1 - row) * width + i];
            struct cell kept = *upper;

            *upper = *lower;
            *lower = kept;
        }
    }
}

static void arrange_pane(struct pane *pane)
{
    filter_rows(pane);

    int column = pane->sort ? table_find_column(&pane->table, pane->sort) : -1;
    if (column >= 0)
        table_sort(&pane->table, (size_t)column);
    if (pane->is_reversed)
        reverse_rows(&pane->table, column);
    pane->cursor = MIN(pane->cursor, subtract_capped(table_row_count(&pane->table), 1));
}

bool pane_shows_column(const struct pane *pane, size_t column)
{
    for (size_t row = 0; row < table_row_count(&pane->source); row++) {
        if (table_row(&pane->source, row)[column].known)
            return !(pane->source.columns.items[column].flags & COLUMN_DATA_ONLY);
    }
    return false;
}

/* Returns for each thread, allocated, whether the lower panes count it. */
static bool *choose_threads(const struct board *board)
{
    const struct profile *profile = board->moment.profile;
    const struct table *tasks = &board->panes[PANE_TASKS].table;
    bool *chosen = memory_new(profile->threads.count, sizeof(*chosen));
    struct map keys = {0};

    if (board->is_open)
        map_put(&keys, &board->opened, sizeof(task_key))->number = 1;
    for (size_t row = 0; !board->is_open && row < table_row_count(tasks); row++) {
        task_key key = (task_key)table_get(tasks, row, "key").integer;

        map_put(&keys, &key, sizeof(key))->number = 1;
    }
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        task_key key = tasks_key_of(profile, profile_process_of(profile, i));

        chosen[i] = map_get(&keys, &key, sizeof(key)).number;
    }
    map_finish(&keys);
    return chosen;
}

static void choose_measures(struct board *board, struct measures *chosen)
{
    const struct profile *profile = board->moment.profile;
    bool *threads = choose_threads(board);
    bool *outside = profile_find_paths_outside_mpi(profile);
    uint32_t *mpi_frames = tasks_find_mpi_frames(profile);

    board->has_mpi = false;
    array_for_each(sample, &profile->measures.samples) {
        bool in_mpi = !outside[sample->origin.path] || mpi_frames[sample->stack] ||
                      sampled_may_be_mpi(profile, sample);

        board->has_mpi |= in_mpi || profile_process_of(profile, sample->origin.thread)->uses_mpi;
        if (threads[sample->origin.thread] && (board->counts_mpi || !in_mpi))
            array_append(&chosen->samples, *sample);
    }
    array_for_each(call, &profile->measures.calls) {
        if (threads[call->origin.thread])
            array_append(&chosen->calls, *call);
    }
    array_for_each(work, &profile->measures.gpu_work) {
        if (threads[work->origin.thread])
            array_append(&chosen->gpu_work, *work);
    }
    free(mpi_frames);
    free(outside);
    free(threads);
}

/* A column of a view, and what it is called here, where there is less room. */
struct choice {
    const char *name;
    const char *short_name;
    unsigned flags;
};

static const struct choice hot_code_columns[] = {
    {"name", "name", 0},
    {"module", "module", COLUMN_DETAIL},
    {"file", "file", COLUMN_DETAIL},
    {"line", "line", COLUMN_DETAIL},
    {"self_fraction", "share", 0},
    {"self_cpu_s", "self", 0},
    {"total_cpu_s", "total", COLUMN_SPARE},
    {"slowest_rank", "most_on", 0},
    {"inlined_into", "inlined_into", COLUMN_SPARE},
    {0},
};

/* The shortest and longest call, which are left out, are not those of a window. */
static const struct choice region_columns[] = {
    {"name", "name", 0}, {"calls", "calls", 0}, {"total_s", "total", 0}, {"self_s", "self", 0}, {0},
};

static const struct choice gpu_columns[] = {
    {"name", "name", 0},
    {"host", "host", COLUMN_SPARE},
    {"device", "device", 0},
    {"calls", "calls", 0},
    {"total_s", "total", 0},
    {"bytes", "bytes", COLUMN_DETAIL},
    {"launched_from", "launched_from", COLUMN_SPARE},
    {0},
};

static void fill_from_view(struct pane *pane, const struct view *view,
                           const struct profile *profile, const struct choice *choices)
{
    struct table *table = &pane->source;

    view->fill(profile, &(struct query){.options = FOLD_LIBRARIES}, table);
    array_for_each(column, &table->columns) {
        const struct choice *choice = choices;

        while (choice->name && strcmp(choice->name, column->name) != 0)
            choice++;
        if (choice->name && !(column->flags & COLUMN_DATA_ONLY))
            *column = (struct column){choice->short_name, column->type, choice->flags};
        else
            column->flags = COLUMN_DATA_ONLY;
    }
    arrange_pane(pane);
}

static void fill_lower_panes(struct board *board)
{
    struct pane *panes = board->panes;
    struct profile part = *board->moment.profile;

    part.measures = (struct measures){0};
    choose_measures(board, &part.measures);
    /* A view of one rank has no spread over ranks. */
    if (board->is_open && profile_find_rank(&part, (int32_t)board->opened)) {
        part.ranks.items = (struct rank *)profile_find_rank(&part, (int32_t)board->opened);
        part.ranks.count = 1;
    }
    fill_from_view(&panes[PANE_HOT_CODE], &hotspots_view, &part, hot_code_columns);
    if (board->is_open)
        fill_from_view(&panes[PANE_REGIONS], &regions_view, &part, region_columns);
    fill_from_view(&panes[PANE_GPU], &gpu_view, &part, gpu_columns);
    measures_finish(&part.measures);
}

static void empty_panes(struct board *board)
{
    for (struct pane *pane = board->panes; pane < board->panes + PANE_COUNT; pane++) {
        table_finish(&pane->table);
        table_finish(&pane->source);
    }
}

void board_arrange(struct board *board)
{
    struct pane *panes = board->panes;

    empty_panes(board);
    tasks_fill(&board->moment, &panes[PANE_TASKS].source);
    arrange_pane(&panes[PANE_TASKS]);
    if (board->is_open) {
        tasks_fill_threads(&board->moment, board->opened, &panes[PANE_THREADS].source);
        arrange_pane(&panes[PANE_THREADS]);
    }
    fill_lower_panes(board);

    panes[PANE_TASKS].is_shown = !board->is_open;
    panes[PANE_THREADS].is_shown = board->is_open;
    panes[PANE_HOT_CODE].is_shown = true;
    panes[PANE_REGIONS].is_shown = table_row_count(&panes[PANE_REGIONS].source) > 0;
    panes[PANE_GPU].is_shown = table_row_count(&panes[PANE_GPU].source) > 0;
    if (!panes[board->focus].is_shown)
        board->focus = board->is_open ? PANE_THREADS : PANE_TASKS;
}

void board_retake(struct board *board)
{
    empty_panes(board);
    moment_finish(&board->moment);
    follower_take_moment(board->follower, board->period, &board->moment);
    board_arrange(board);
}

int board_refresh(struct board *board, struct error *error)
{
    int result = follower_look(board->follower, UINT64_MAX, error);

    if (result >= 0)
        board_retake(board);
    return result;
}

void board_finish(struct board *board)
{
    empty_panes(board);
    moment_finish(&board->moment);
    follower_destroy(board->follower);
}

long board_find_opened(const struct board *board)
{
    const struct table *tasks = &board->panes[PANE_TASKS].source;

    for (size_t row = 0; row < table_row_count(tasks); row++) {
        if ((task_key)table_get(tasks, row, "key").integer == board->opened)
            return (long)row;
    }
    return -1;
}
