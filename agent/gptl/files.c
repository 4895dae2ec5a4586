/* The calls that write timing files. */
#include "agent/gptl/files.h"

#include <errno.h>
#include <string.h>

#include "agent/gptl/threads.h"

static int compare_orders(const void *left, const void *right)
{
    const struct timer_sum *const *one = left;
    const struct timer_sum *const *other = right;

    return (*one)->order < (*other)->order ? -1 : 1;
}

static void add_parents(struct timing_sheet *sheet, uint32_t number, const struct timer *first)
{
    ARRAY(const struct timer_sum *) sums = {0};

    for (const struct timer *timer = first; timer; timer = timer->details->twin) {
        array_for_each(sum, &timer->details->sums) {
            if ((*sum)->kind == TIMER_SUM_PARENT && (*sum)->order)
                array_append(&sums, *sum);
        }
    }
    array_sort(&sums, compare_orders);
    array_for_each(sum, &sums) {
        const struct timer_details *parent = (*sum)->parent->details;

        timing_sheet_add_parent(sheet, number, first->details->full_name,
                                parent ? parent->full_name : NULL,
                                timing_count_of((*sum)->tally->value));
    }
    array_finish(&sums);
}

static struct timing_sheet fill_sheet(void)
{
    struct timing_sheet sheet = {0};

    state_lock();
    for (uint32_t number = 0; gptl.is_initialized && number < threads_count_lanes(); number++) {
        const struct lane *lane = threads_lane(number);

        if (!lane)
            continue;
        array_for_each(timer, &lane->listing)
            timing_sheet_put(&sheet, number, (*timer)->details->full_name)->figures =
                table_figures(*timer);
        array_for_each(timer, &lane->listing)
            add_parents(&sheet, number, *timer);
    }
    state_unlock();
    return sheet;
}

/* Prints the sheet, or else the summary. */
static void print(const struct timing_sheet *sheet, const struct timing_summary *summary,
                  FILE *stream)
{
    if (sheet)
        timing_print_threads(sheet, &gptl.options, stream);
    else
        timing_summary_print(summary, &gptl.options, stream);
}

/* What cannot go to its file goes to standard error, since it may have taken days to measure. */
static int write_file(const char *function, const char *file, const struct timing_sheet *sheet,
                      const struct timing_summary *summary)
{
    FILE *stream = fopen(file ?: "", gptl.options.print_mode == GPTLprint_append ? "ae" : "we");

    if (stream) {
        print(sheet, summary, stream);

        bool has_failed = ferror(stream);
        if (fclose(stream) == 0 && !has_failed)
            return 0;
    }

    int code = errno;
    print(sheet, summary, stderr);
    return state_fail(
        function, "cannot write '%s' (%s), so its text is above; check the folder and its quota",
        file ?: "", strerror(code));
}

int GPTLpr_file(const char *file)
{
    if (state_require(__func__) < 0)
        return -1;

    struct timing_sheet sheet = fill_sheet();
    int result = write_file(__func__, file, &sheet, NULL);
    timing_sheet_finish(&sheet);
    return result;
}

int GPTLpr(int id)
{
    char file[sizeof("timing.2147483647")];

    if (id < 0)
        return state_fail(__func__, "the id is %d; give 0 or more, such as the rank", id);
    snprintf(file, sizeof(file), "timing.%d", id);
    return GPTLpr_file(file);
}

/* A rank that is not initialized still takes part, or the others would wait for ever. */
int files_write_summary(struct ranks ranks, const char *file)
{
    const char *function = "GPTLpr_summary_file";
    struct timing_sheet sheet = fill_sheet();
    struct timing_summary summary = {0};
    struct error error;

    timing_summary_add(&summary, &sheet, &gptl.options, ranks.rank);
    timing_sheet_finish(&sheet);

    int reduced = mpi_reduce(ranks, &summary, &error);
    int result = state_require(function);
    if (result == 0 && ranks.rank == 0)
        result = write_file(function, file, NULL, &summary);
    timing_summary_finish(&summary);
    return reduced < 0 ? state_fail(function, "%s", error.text) : result;
}

int GPTLpr_summary_file(GPTL_COMMUNICATOR communicator, const char *file)
{
    return files_write_summary(mpi_ranks_of(communicator), file);
}

int GPTLpr_summary(GPTL_COMMUNICATOR communicator)
{
    return GPTLpr_summary_file(communicator, FILES_SUMMARY);
}

int GPTLprint_mode_set(int mode)
{
    if (mode != GPTLprint_write && mode != GPTLprint_append)
        return state_fail(__func__, "%d is no mode; give GPTLprint_write or GPTLprint_append",
                          mode);
    gptl.options.print_mode = mode;
    return 0;
}

int GPTLprint_mode_query(void)
{
    return gptl.options.print_mode;
}

int GPTLpr_set_append(void)
{
    return GPTLprint_mode_set(GPTLprint_append);
}

int GPTLpr_set_write(void)
{
    return GPTLprint_mode_set(GPTLprint_write);
}

int GPTLpr_query_append(void)
{
    return gptl.options.print_mode == GPTLprint_append;
}

int GPTLpr_query_write(void)
{
    return gptl.options.print_mode == GPTLprint_write;
}
