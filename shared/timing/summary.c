/* Timers across ranks and threads. */
#include "shared/timing/summary.h"

#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

struct extreme {
    double value;
    int32_t rank;
    int32_t thread;
};

struct spread {
    double total;
    struct extreme max;
    struct extreme min;
};

/* A packed row is this, up to its last spread, and then the name with its null byte. */
struct standing {
    uint64_t calls;
    uint32_t processes; /* These two count those on which it has run. */
    uint32_t threads;
    uint32_t is_on;
    uint32_t spread_count;
    struct spread spreads[1 + COUNTERS_MAX]; /* The wall time, and then each event. */
};

struct summary_row {
    char *name;
    int last_rank; /* Of a sheet that was added. */
    struct standing standing;
};

static size_t packed_size(size_t spread_count)
{
    return offsetof(struct standing, spreads) + spread_count * sizeof(struct spread);
}

static struct summary_row *put_row(struct timing_summary *summary, const char *name)
{
    union map_value *index = map_put(&summary->indexes, name, strlen(name));

    if (!index->number) {
        *array_push(&summary->rows) = (struct summary_row){text_copy(name), -1, {0}};
        index->number = summary->rows.count;
    }
    return &summary->rows.items[index->number - 1];
}

static void merge(struct standing *standing, const struct standing *other)
{
    for (uint32_t i = 0; other->threads && i < other->spread_count; i++) {
        struct spread *spread = &standing->spreads[i];

        spread->total += other->spreads[i].total;
        if (!standing->threads || other->spreads[i].max.value > spread->max.value)
            spread->max = other->spreads[i].max;
        if (!standing->threads || other->spreads[i].min.value < spread->min.value)
            spread->min = other->spreads[i].min;
    }
    standing->calls += other->calls;
    standing->processes += other->processes;
    standing->threads += other->threads;
    standing->is_on |= other->is_on;
}

static void add_timer(struct summary_row *row, const struct timing_figures *figures,
                      const struct timing_options *options, struct extreme place)
{
    bool has_run = figures->calls || figures->wall_s > 0;
    struct standing standing = {
        .calls = figures->calls,
        .processes = has_run && row->last_rank != place.rank,
        .threads = has_run,
        .is_on = figures->is_on,
        .spread_count = 1 + options->event_count,
    };

    for (uint32_t i = 0; i < standing.spread_count; i++) {
        place.value =
            i ? timing_event_value(&options->events[i - 1], figures->counts) : figures->wall_s;
        standing.spreads[i] = (struct spread){place.value, place, place};
    }
    merge(&row->standing, &standing);
    if (has_run)
        row->last_rank = place.rank;
}

void timing_summary_add(struct timing_summary *summary, const struct timing_sheet *sheet,
                        const struct timing_options *options, int rank)
{
    array_for_each(thread, &sheet->threads) {
        struct extreme place = {.rank = rank, .thread = (int32_t)(thread - sheet->threads.items)};

        array_for_each(timer, &thread->rows)
            add_timer(put_row(summary, timer->name), &timer->figures, options, place);
    }
}

bool timing_summary_add_packed(struct timing_summary *summary, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        struct standing standing = {0};

        if (size - at <= packed_size(0))
            return false;
        memcpy(&standing, bytes + at, packed_size(0));

        size_t name_at = at + packed_size(standing.spread_count);
        if (standing.spread_count > LENGTH(standing.spreads) || name_at >= size ||
            !memchr(bytes + name_at, '\0', size - name_at))
            return false;
        memcpy(&standing, bytes + at, name_at - at);
        merge(&put_row(summary, bytes + name_at)->standing, &standing);
        at = name_at + strlen(bytes + name_at) + 1;
    }
    return true;
}

char *timing_summary_pack(const struct timing_summary *summary,
                          const struct timing_options *options, size_t *size)
{
    char *bytes = NULL;
    FILE *stream = memory_check(open_memstream(&bytes, size));

    array_for_each(row, &summary->rows) {
        struct standing standing = row->standing;

        standing.spread_count = 1 + options->event_count;
        fwrite(&standing, packed_size(standing.spread_count), 1, stream);
        fwrite(row->name, strlen(row->name) + 1, 1, stream);
    }
    fclose(stream);
    return memory_check(bytes);
}

static void print_row(const struct summary_row *row, size_t width,
                      const struct timing_options *options, FILE *stream)
{
    const struct standing *standing = &row->standing;

    timing_print_name(row->name, width, options, stream);
    fprintf(stream, "  %c   %8u %8u %12.6e ", standing->is_on ? 'y' : '-', standing->processes,
            standing->threads, (double)standing->calls);
    for (uint32_t i = 0; i <= options->event_count; i++) {
        const struct spread *spread = &standing->spreads[i];

        fprintf(stream,
                i ? "     %12.6e  %9.3e  (%6d %6d)  %9.3e  (%6d %6d)"
                  : "  %12.6e %9.3f (%6d %6d) %9.3f (%6d %6d)",
                spread->total, spread->max.value, spread->max.rank, spread->max.thread,
                spread->min.value, spread->min.rank, spread->min.thread);
    }
    fputc('\n', stream);
}

void timing_summary_print(const struct timing_summary *summary,
                          const struct timing_options *options, FILE *stream)
{
    size_t quotes = options->dopr_quotes ? 2 : 0;
    size_t width = strlen("name") - quotes;

    array_for_each(row, &summary->rows)
        width = MAX(width, strlen(row->name));
    if (options->dopr_preamble)
        fputs("GPTL timers, kept by perfd " PERFD_VERSION ". Counts and totals are sums over all "
              "ranks and threads.\nA 'y' marks a timer that is still on somewhere.\n\n",
              stream);
    fprintf(stream,
            "%-*s on  processes  threads        count      walltotal   wallmax (proc   thrd  )"
            "   wallmin (proc   thrd  )",
            (int)(width + quotes), "name");
    for (uint32_t i = 0; i < options->event_count; i++) {
        const char *heading = timing_event_heading(options, &options->events[i], true);

        fprintf(stream, "    %8.8stotal %8.8smax (proc   thrd  ) %8.8smin (proc   thrd  )", heading,
                heading, heading);
    }
    fputc('\n', stream);
    array_for_each(row, &summary->rows)
        print_row(row, width, options, stream);
    fputc('\n', stream);
}

void timing_summary_finish(struct timing_summary *summary)
{
    array_for_each(row, &summary->rows)
        free(row->name);
    array_finish(&summary->rows);
    map_finish(&summary->indexes);
}
