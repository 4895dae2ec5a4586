/* Writes one process's file: each thread's tree, the timers by thread, and their parents. */
#include <inttypes.h>
#include <string.h>

#include "shared/timing/nesting.h"
#include "shared/timing/sheet.h"

/* Counts from here on are written with an exponent. */
#define PLAIN_COUNT_LIMIT 1000000

struct page {
    const struct timing_thread *threads; /* There is at least one. */
    const struct timing_thread *end;
    const struct timing_options *options;
    const struct timing_row *first; /* What percentages refer to; or null if there are none. */
    bool has_bytes;
    FILE *stream;
};

static size_t longest_name(const struct timing_thread *thread)
{
    size_t width = 0;

    array_for_each(row, &thread->rows)
        width = MAX(width, strlen(row->name));
    return width;
}

static struct timing_figures add_up(const struct timing_thread *thread)
{
    struct timing_figures sum = {0};

    array_for_each(row, &thread->rows)
        timing_figures_add(&sum, &row->figures);
    return sum;
}

static bool shows_overhead(const struct page *page)
{
    return page->options->wall && page->options->overhead;
}

static void print_headings(const struct page *page)
{
    const struct timing_options *options = page->options;
    int width = options->narrowprint ? 8 : 16;

    fputs(" On  Called Recurse", page->stream);
    if (options->cpu)
        fputs("Usr       sys       usr+sys   ", page->stream);
    if (options->wall)
        fputs("   Wallclock          max          min", page->stream);
    if (page->first)
        fprintf(page->stream, "%%_of_%5.5s ", page->first->name);
    if (shows_overhead(page))
        fputs("     UTR Overhead ", page->stream);
    if (page->has_bytes)
        fputs("AVG_MPI_BYTES ", page->stream);
    for (uint32_t i = 0; i < options->event_count; i++) {
        const struct timing_event *event = &options->events[i];

        fprintf(page->stream, "%-*.*s %s", width, width,
                timing_event_heading(options, event, options->narrowprint),
                options->persec && !event->ratio ? "e6_/_sec " : "");
    }
    fputc('\n', page->stream);
}

static void print_count(uint64_t count, FILE *stream)
{
    if (count < PLAIN_COUNT_LIMIT)
        fprintf(stream, "%8" PRIu64, count);
    else
        fprintf(stream, "%8.1e", (double)count);
}

static void print_events(const struct page *page, const struct timing_figures *figures)
{
    const struct timing_options *options = page->options;
    int width = options->narrowprint ? 8 : 16;

    for (uint32_t i = 0; i < options->event_count; i++) {
        const struct timing_event *event = &options->events[i];
        double value = timing_event_value(event, figures->counts);

        if (event->ratio || value >= PLAIN_COUNT_LIMIT)
            fprintf(page->stream, "%*.*e ", width, options->narrowprint ? 2 : 10, value);
        else
            fprintf(page->stream, "%*.0f ", width, value);
        if (options->persec && !event->ratio)
            fprintf(page->stream, "%8.2f ",
                    figures->wall_s > 0 ? value / 1e6 / figures->wall_s : 0);
    }
}

static void print_figures(const struct page *page, const struct timing_figures *figures)
{
    FILE *stream = page->stream;

    fputs(figures->is_on ? "  y" : "  -", stream);
    print_count(figures->calls, stream);
    if (!figures->recursions)
        fputs("    -   ", stream);
    else if (figures->calls < PLAIN_COUNT_LIMIT)
        fprintf(stream, " %6" PRIu64 " ", figures->recursions);
    else
        fprintf(stream, " %6.0e ", (double)figures->recursions);
    if (page->options->cpu)
        fprintf(stream, "%9.3f %9.3f %9.3f ", figures->user_s, figures->system_s,
                figures->user_s + figures->system_s);
    if (page->options->wall)
        fprintf(stream, "%12.6f %12.6f %12.6f ", figures->wall_s, figures->max_s, figures->min_s);
    if (page->first) {
        double whole_s = page->first->figures.wall_s;

        fprintf(stream, " %9.2f ", whole_s > 0 ? 100 * figures->wall_s / whole_s : 0);
    }
    if (shows_overhead(page))
        fprintf(stream, "%16.6f ", figures->estimated_cost_s);
    if (page->has_bytes && figures->bytes > 0 && figures->calls)
        fprintf(stream, "%13.3e ", figures->bytes / (double)figures->calls);
    else if (page->has_bytes)
        fputs("      -       ", stream);
    print_events(page, figures);
    fputc('\n', stream);
}

static void print_totals(const struct page *page, const struct timing_thread *thread)
{
    struct timing_figures sum = add_up(thread);

    fputc('\n', page->stream);
    if (shows_overhead(page))
        fprintf(page->stream, "Overhead sum = %9.3g wallclock seconds\n", sum.estimated_cost_s);
    /* The bound allows for the readings of the clock that the measurement lies between. */
    if (page->options->wall && page->options->profile_ovhd && thread == page->threads)
        fprintf(page->stream,
                "Overhead estimate = %9.3g wallclock seconds\n"
                "Overhead bound = %9.3g wallclock seconds\n",
                sum.measured_cost_s, sum.measured_cost_s + 2 * sum.estimated_cost_s);
    if (sum.calls < PLAIN_COUNT_LIMIT)
        fprintf(page->stream, "Total calls  = %" PRIu64 "\n", sum.calls);
    else
        fprintf(page->stream, "Total calls  = %9.3e\n", (double)sum.calls);
}

static void print_tree(const struct page *page, const struct timing_thread *thread)
{
    ptrdiff_t number = thread - page->threads;
    size_t width = longest_name(thread);
    timing_line_list lines = {0};
    size_t levels = 0;

    timing_nest(thread, (enum timing_method)page->options->print_method, &lines);
    array_for_each(line, &lines)
        levels = MAX(levels, line->depth + 1);
    fprintf(page->stream, "%sStats for thread %td:\n%*s", number ? "\n" : "", number,
            (int)(2 + 2 * levels + width + (page->options->dopr_quotes ? 2 : 0)), "");
    print_headings(page);
    array_for_each(line, &lines) {
        const struct timing_row *row = &thread->rows.items[line->row];

        fprintf(page->stream, "%c %*s", row->parents.count > 1 ? '*' : ' ', (int)(2 * line->depth),
                "");
        timing_print_name(row->name, width + 2 * (levels - line->depth), page->options,
                          page->stream);
        print_figures(page, &row->figures);
    }
    print_totals(page, thread);
    array_finish(&lines);
}

/* Writes nothing for a timer that only thread 0 has. */
static void print_across_threads(const struct page *page, const char *name, size_t width)
{
    struct timing_figures sum = {0};
    size_t count = 0;

    for (const struct timing_thread *thread = page->threads; thread < page->end; thread++)
        count += timing_thread_find(thread, name) != NULL;
    if (count < 2)
        return;
    for (const struct timing_thread *thread = page->threads; thread < page->end; thread++) {
        const struct timing_row *row = timing_thread_find(thread, name);

        if (!row)
            continue;
        fprintf(page->stream, "%03td ", thread - page->threads);
        timing_print_name(name, width, page->options, page->stream);
        print_figures(page, &row->figures);
        timing_figures_add(&sum, &row->figures);
    }
    fputs("SUM ", page->stream);
    timing_print_name(name, width, page->options, page->stream);
    print_figures(page, &sum);
    fputc('\n', page->stream);
}

static void print_sorted_by_timer(const struct page *page)
{
    size_t width = longest_name(page->threads);
    double cost_s = 0;

    fprintf(page->stream,
            "\nSame stats sorted by timer for threaded regions (for timers active on thread 0):\n"
            "Thd %*s",
            (int)width, "");
    print_headings(page);
    array_for_each(row, &page->threads->rows)
        print_across_threads(page, row->name, width);
    if (!shows_overhead(page))
        return;
    for (const struct timing_thread *thread = page->threads; thread < page->end; thread++) {
        double own_s = add_up(thread).estimated_cost_s;

        fprintf(page->stream, "OVERHEAD.%03td (wallclock seconds) = %9.3g\n",
                thread - page->threads, own_s);
        cost_s += own_s;
    }
    fprintf(page->stream, "OVERHEAD.SUM (wallclock seconds) = %9.3g\n", cost_s);
}

static void print_parents(const struct page *page, const struct timing_thread *thread)
{
    bool has_title = false;

    array_for_each(row, &thread->rows) {
        if (row->parents.count < 2)
            continue;
        fputc('\n', page->stream);
        if (!has_title)
            fprintf(page->stream, "Multiple parent info for thread %td:\n", thread - page->threads);
        has_title = true;
        array_for_each(parent, &row->parents) {
            print_count(parent->count, page->stream);
            fprintf(page->stream, " %-32s\n",
                    parent->row == TIMING_ROOT ? "GPTL_ROOT"
                                               : thread->rows.items[parent->row].name);
        }
        print_count(row->figures.calls, page->stream);
        fprintf(page->stream, "   %-32s\n", row->name);
    }
}

static void print_preamble(const struct page *page)
{
    const struct timing_options *options = page->options;

    fputs("GPTL timers, kept by perfd " PERFD_VERSION ". Times are in seconds.\n"
          "A 'y' marks a timer that is still on, and a '*' one that has several parents.\n"
          "Those are listed at the end, with their counts, above the indented timer.\n",
          page->stream);
    for (uint32_t i = 0; i < options->event_count; i++) {
        const struct timing_event *event = &options->events[i];

        fprintf(page->stream, "The column %.*s is %s%s%s.\n", options->narrowprint ? 8 : 16,
                timing_event_heading(options, event, options->narrowprint),
                options->counters[event->counter], event->ratio ? " / " : "",
                event->ratio ? options->counters[event->divisor] : "");
    }
    fputc('\n', page->stream);
}

void timing_print_threads(const struct timing_sheet *sheet, const struct timing_options *options,
                          FILE *stream)
{
    static const struct timing_thread idle;
    const struct timing_thread *threads = sheet->threads.items ?: &idle;
    size_t count = sheet->threads.items ? sheet->threads.count : 1;
    struct page page = {threads, threads + count, options, NULL, false, stream};

    if (options->wall && options->percent)
        page.first = threads->rows.items;
    for (size_t i = 0; i < count; i++)
        page.has_bytes |= add_up(&threads[i]).bytes > 0;

    if (options->dopr_preamble)
        print_preamble(&page);
    for (size_t i = 0; i < count; i++)
        print_tree(&page, &threads[i]);
    if (options->dopr_threadsort && count > 1)
        print_sorted_by_timer(&page);
    for (size_t i = 0; options->dopr_multparent && i < count; i++)
        print_parents(&page, &threads[i]);
}
