/* The clocks view, and the sentence that sums it up. */
#include <math.h>

#include "cli/profile/clocks.h"
#include "cli/profile/launch.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/view.h"

#define PPM 1e6

/* Times that may be negative are plain numbers. */
static const struct column columns[] = {
    {"host", COLUMN_TEXT, 0},
    {"basis", COLUMN_TEXT, 0},
    {"offset_s", COLUMN_NUMBER, 0},
    {"uncertainty_s", COLUMN_SECONDS, 0},
    {"drift_ppm", COLUMN_NUMBER, 0},
    {"drift_uncertainty_ppm", COLUMN_NUMBER, COLUMN_DETAIL},
    {"steps", COLUMN_COUNT, COLUMN_RARE},
    {"stepped_s", COLUMN_NUMBER, COLUMN_RARE},
};

static const char *const bases[] = {
    [BASIS_WALL_CLOCK] = "wall_clock", [BASIS_LAUNCH] = "launch",       [BASIS_ONE_WAY] = "one_way",
    [BASIS_MESSAGES] = "messages",     [BASIS_REFERENCE] = "reference",
};

/* By how much its wall clock runs faster than the job's axis. */
static double find_drift(const struct clock *clock)
{
    double bend_ns = clock->bends_ns ? clock->bends_ns[clock->piece_count] : 0;

    return clock->wall_drift - bend_ns / (double)clock->length_ns;
}

static void fill(const struct profile *profile, const struct query *query UNUSED,
                 struct table *table)
{
    const struct clock *reference = &profile->clocks.items[clocks_reference(profile)];

    table_add_columns(table, columns, LENGTH(columns));
    array_for_each(clock, &profile->clocks) {
        enum clock_basis basis = clock == reference ? BASIS_REFERENCE : clock->basis;
        double later_ns = (double)(int64_t)(clock->delay_ns - reference->delay_ns);
        double offset_ns = (double)(int64_t)(clock->realtime_ns - reference->realtime_ns) -
                           later_ns * (1 + find_drift(reference));
        bool has_offset = basis != BASIS_WALL_CLOCK && clock->realtime_ns && reference->realtime_ns;
        bool is_bounded = basis >= BASIS_MESSAGES;

        table_add(
            table, cell_text(profile->hosts.items[clock->host]), cell_text(bases[basis]),
            cell_if(has_offset, cell_number(offset_ns / NS_PER_S)),
            cell_if(is_bounded, cell_number(clock->uncertainty_ns / NS_PER_S)),
            cell_if(is_bounded, cell_number((find_drift(clock) - find_drift(reference)) * PPM)),
            cell_if(is_bounded,
                    cell_number(2 * clock->uncertainty_ns / (double)clock->length_ns * PPM)),
            cell_count(clock->step_count), cell_number(clock->stepped_ns / NS_PER_S));
    }
}

static void note_unrefined(const struct profile *profile, text_list *notes)
{
    double *errors_ns = launch_find_clock_errors(profile);
    double worst_ns = 0;

    for (size_t i = 0; i < profile->clocks.count; i++)
        worst_ns = MAX(worst_ns, fabs(errors_ns[i]));
    notes_add(notes, "Hosts are aligned here by their wall clocks alone%s%s%s; see --view clocks.",
              worst_ns > 0 ? ", which seem up to " : "",
              worst_ns > 0 ? words_seconds(worst_ns / NS_PER_S).text : "",
              worst_ns > 0 ? " apart" : "");
    free(errors_ns);
}

static char *spell_alignment(const struct profile *profile)
{
    size_t counts[BASIS_REFERENCE + 1] = {0};
    size_t count = 0;
    double worst_ns = 0;

    array_for_each(clock, &profile->clocks) {
        counts[clock->basis] += clock->has_ranks;
        count += clock->has_ranks;
        if (clock->basis == BASIS_MESSAGES)
            worst_ns = MAX(worst_ns, clock->uncertainty_ns);
    }

    size_t bounded = counts[BASIS_MESSAGES] + counts[BASIS_REFERENCE];
    struct words worst = words_seconds(worst_ns / NS_PER_S);
    if (counts[BASIS_MESSAGES] && bounded == count)
        return text_format("Messages align the hosts' clocks to within %s", worst.text);
    if (counts[BASIS_MESSAGES])
        return text_format("Messages align the clocks of %zu of %zu hosts to within %s, and the "
                           "error of the rest is unknown",
                           bounded, count, worst.text);
    return text_format("The error between the hosts' clocks is unknown: %s",
                       profile_is_injected(profile) ? "after --inject only wall clocks align them"
                       : counts[BASIS_ONE_WAY]      ? "messages bound it on one side only"
                                                    : "there are no messages to align them by");
}

void notes_on_clocks(const struct profile *profile, const struct pairing *pairing, text_list *notes)
{
    size_t with_ranks = 0;

    array_for_each(clock, &profile->clocks)
        with_ranks += clock->has_ranks;
    if (profile->hosts.count < 2 || with_ranks == 1)
        return;
    if (!profile->clocks_are_refined) {
        note_unrefined(profile, notes);
        return;
    }

    char *alignment = spell_alignment(profile);
    if (pairing && pairing->violations)
        notes_add(notes, "%s; %s call%s before the other side began.", alignment,
                  words_count(pairing->violations).text,
                  pairing->violations == 1 ? " still ends" : "s still end");
    else
        notes_add(notes, "%s.", alignment);
    free(alignment);
}

const struct view clocks_view = {
    .name = "clocks",
    .description = "how far each host's clock is from the first rank's, and how sure that is",
    .options = BY_HOST,
    .analyses = ANALYSES_CLOCKS,
    .fill = fill,
};
