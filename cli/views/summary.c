/* The summary view: the tops of the other views on one screen, and what to know about them. */
#include <string.h>

#include "cli/render/words.h"
#include "cli/views/excerpt.h"
#include "cli/views/groups.h"
#include "cli/views/notes.h"
#include "cli/views/overview.h"
#include "cli/views/sampled.h"
#include "shared/util/memory.h"

#define COMMAND_WIDTH 100
#define RANKS_SHOWN 8
#define RANKS_AT_EACH_END 3
#define LEFT_OUT_SHARE_MIN 0.02
/* Ranks are idle below this share of a CPU, if that costs each more than starting up does. */
#define BUSY_SHARE_MIN 0.75
#define IDLE_MIN_S 0.5

static const struct excerpt hotspots_excerpt = {
    "Hotspots, by sampled CPU time",
    {"name", "share", "self_cpu_s", "rank_min_s", "rank_max_s", "slowest_rank", "inlined_into"},
    "self_cpu_s",
    6,
};

static const struct excerpt regions_excerpt = {
    "Regions and functions, by their own time",
    {"name", "calls", "total_s", "self_s", "rank_min_s", "rank_max_s", "slowest_rank"},
    "self_s",
    5,
};

static const struct excerpt mpi_excerpt = {
    "MPI calls, by their share of the ranks' time",
    {"name", "share", "calls", "total_s", "sent_bytes", "rank_min_s", "rank_max_s", "slowest_rank"},
    "total_s",
    5,
};

static const struct excerpt gpu_excerpt = {
    "GPUs, by their time",
    {"name", "share", "device", "calls", "total_s", "launched_from"},
    "total_s",
    6,
};

static const struct excerpt io_excerpt = {
    "Files, by the time in their calls",
    {"file", "calls", "read_bytes", "written_bytes", "total_s", "rank_max_s", "slowest_rank"},
    "total_s",
    4,
};

static const struct excerpt messages_excerpt = {
    "Messages", {"sender", "receiver", "messages", "bytes"}, NULL, 4};

static const struct excerpt stacks_excerpt = {
    "Where the threads were last seen",
    {"ranks", "threads", "path", "waiting_on", "waiting_s"},
    NULL,
    4,
};

static const struct excerpt ranks_excerpt = {
    "Time per rank (# computing, . in MPI)",
    {"rank", "host", "wall_s", "cpu_s", "compute_s", "mpi_s", "compute_fraction"},
    NULL,
    RANKS_SHOWN,
};

struct summary {
    const struct profile *profile;
    const struct query *query;
    struct document *document;
    struct overview overview;
};

/* Adds a whole view for programs. The copy that it returns stays valid as sections are added. */
static struct table add_view(const struct summary *summary, const struct view *view)
{
    struct section *section = array_push(&summary->document->sections);

    *section = (struct section){.name = view->name, .audience = FOR_PROGRAMS};
    view->fill(summary->profile, summary->query, &section->table);
    return section->table;
}

static struct section *add_excerpt(const struct summary *summary, const struct excerpt *excerpt,
                                   struct table source, double whole)
{
    return excerpt_add(summary->document, summary->profile, excerpt, source, whole);
}

static void remark_on_idle_ranks(const struct table *ranks, text_list *remarks)
{
    double wall_s = 0;

    for (size_t row = 0; row < table_row_count(ranks); row++) {
        if (table_get(ranks, row, "cpu_s").known)
            wall_s += table_get(ranks, row, "wall_s").number;
    }

    double cpu_s = overview_sum(ranks, "cpu_s");
    if (cpu_s < BUSY_SHARE_MIN * wall_s &&
        wall_s - cpu_s >= IDLE_MIN_S * (double)table_row_count(ranks))
        notes_add(remarks,
                  "The ranks ran for %s of their time; otherwise they slept, waited for I/O or "
                  "shared cores.",
                  words_percent(cpu_s / wall_s).text);
}

/* Of many ranks, it shows those that work most and least, and the median. */
static void add_ranks(const struct summary *summary)
{
    struct table ranks = add_view(summary, &ranks_view);
    size_t count = table_row_count(&ranks);
    bool has_mpi = summary->overview.has_mpi;

    if (count == 0)
        return;

    struct section *section =
        excerpt_start(summary->document, summary->profile, &ranks_excerpt, &ranks);
    struct table sorted = table_copy(&ranks, NULL);
    if (count > RANKS_SHOWN)
        table_sort(&sorted, (size_t)table_find_column(&sorted, has_mpi ? "compute_s" : "cpu_s"));
    for (size_t row = 0; row < count; row++) {
        if (count <= RANKS_SHOWN || row < RANKS_AT_EACH_END || row == count / 2 ||
            row >= count - RANKS_AT_EACH_END)
            excerpt_add_row(section, &sorted, row, 0);
    }
    if (count > RANKS_SHOWN)
        section->name = has_mpi
                            ? "Time of the busiest, median and idlest ranks (# computing, . in MPI)"
                            : "Time of the busiest, median and idlest ranks";
    else if (!has_mpi)
        section->name = "Time per rank";
    overview_note_balance(&summary->overview, &section->remarks);
    remark_on_idle_ranks(&ranks, &section->remarks);
    table_finish(&sorted);
}

static bool is_not_mpi(const struct table *regions, size_t row)
{
    struct cell kind = table_get(regions, row, "kind");

    return !kind.known || strcmp(kind.text, "mpi") != 0;
}

/* Without --group, only those are named that matter. */
static void remark_on_groups(const struct summary *summary, struct section *section,
                             struct table sums, double whole_s)
{
    for (size_t row = 0; section && row < table_row_count(&sums) && whole_s > 0; row++) {
        const struct cell *cells = table_row(&sums, row);

        if (summary->query->options & GROUP_NAMES || cells[1].number > LEFT_OUT_SHARE_MIN * whole_s)
            notes_add(&section->remarks, "Group %s has %s (%s).", cells[0].text,
                      words_percent(cells[1].number / whole_s).text,
                      words_seconds(cells[1].number).text);
    }
    table_finish(&sums);
}

/* Such calls have parts of their own in the summary. */
static bool has_only_mpi_and_io(const struct table *regions)
{
    for (size_t row = 0; row < table_row_count(regions); row++) {
        struct cell kind = table_get(regions, row, "kind");

        if (is_not_mpi(regions, row) && (!kind.known || strcmp(kind.text, "io") != 0))
            return false;
    }
    return true;
}

static void add_regions(const struct summary *summary)
{
    struct table all = add_view(summary, &regions_view);

    if (has_only_mpi_and_io(&all))
        return;

    struct table kept = table_copy(&all, is_not_mpi);
    struct table groups = groups_sum(&kept, "self_s");
    double whole_s = overview_sum(&kept, "self_s");

    remark_on_groups(summary, add_excerpt(summary, &regions_excerpt, kept, whole_s), groups,
                     whole_s);
}

static void add_hotspots(const struct summary *summary)
{
    const struct overview *overview = &summary->overview;

    add_view(summary, &hotspots_view);

    struct section *section = add_excerpt(
        summary, &hotspots_excerpt, table_copy(&overview->hotspots, NULL), overview->sampled_s);
    if (section && overview->has_mpi)
        section->name = "Hotspots outside MPI, by sampled CPU time";
    remark_on_groups(summary, section, groups_sum(&overview->hotspots, "self_cpu_s"),
                     overview->sampled_s);
    if (section && overview->kernel_s > LEFT_OUT_SHARE_MIN * overview->sampled_s)
        notes_add(&section->remarks, "The kernel has another %s, inside or outside MPI.",
                  words_percent(overview->kernel_s / overview->sampled_s).text);
    if (section && overview->agent_s > LEFT_OUT_SHARE_MIN * overview->sampled_s)
        notes_add(&section->remarks, "perfd's own hooks have another %s.",
                  words_percent(overview->agent_s / overview->sampled_s).text);
}

static void add_mpi(const struct summary *summary)
{
    const struct table *ranks = &summary->overview.ranks;
    struct table calls = add_view(summary, &mpi_view);
    /* Several threads of a rank can be in MPI at once. */
    double mpi_s = MAX(overview_sum(ranks, "mpi_s"), overview_sum(&calls, "total_s"));

    add_excerpt(summary, &mpi_excerpt, table_copy(&calls, NULL),
                overview_sum(ranks, "compute_s") + mpi_s);
}

static void add_gpus(const struct summary *summary)
{
    if (summary->profile->devices.count == 0)
        return;

    struct table all = add_view(summary, &gpu_view);
    add_excerpt(summary, &gpu_excerpt, table_copy(&all, NULL), overview_sum(&all, "total_s"));
}

/* The others, such as "(pipes)", take their time in waiting for a peer. */
static bool is_stored_file(const struct table *io, size_t row)
{
    const char *file = table_get(io, row, "file").text;

    return *file != '(' || text_after(file, "(other");
}

static bool is_file_of_rank(const struct table *io, size_t row)
{
    return is_stored_file(io, row) && table_get(io, row, "slowest_rank").known;
}

static void add_io(const struct summary *summary)
{
    if (summary->profile->measures.io.count == 0)
        return;

    struct table all = add_view(summary, &io_view);
    struct table files = table_copy(&all, is_file_of_rank);

    if (table_row_count(&files) == 0) {
        table_finish(&files);
        files = table_copy(&all, is_stored_file);
    }

    size_t count = table_row_count(&files);
    struct words read = words_bytes(overview_count(&files, "read_bytes"));
    struct words written = words_bytes(overview_count(&files, "written_bytes"));
    double total_s = overview_sum(&files, "total_s");
    struct section *section = add_excerpt(summary, &io_excerpt, files, total_s);

    if (section && count > table_row_count(&section->table))
        notes_add(&section->remarks, "All %s files took %s, with %s read and %s written.",
                  words_count(count).text, words_seconds(total_s).text, read.text, written.text);
}

static void add_messages(const struct summary *summary)
{
    struct table messages = add_view(summary, &messages_view);
    struct table largest = table_copy(&messages, NULL);
    size_t pairs = table_row_count(&messages);

    table_limit(&largest, messages_excerpt.rows);

    struct section *section = add_excerpt(summary, &messages_excerpt, largest, 0);
    if (pairs > messages_excerpt.rows)
        notes_add(&section->remarks,
                  "These are the largest of %s pairs, which sent %s in %s messages.",
                  words_count(pairs).text, words_bytes(overview_count(&messages, "bytes")).text,
                  words_count(overview_count(&messages, "messages")).text);
}

static void add_headings(const struct profile *profile, text_list *headings)
{
    const char *command = profile_fact(profile, "command");
    char *size = overview_size(profile);

    notes_add(headings, "%s: %s", profile->name, size);
    if (command)
        array_append(headings, words_command(command, COMMAND_WIDTH));
    free(size);
}

static bool has_place(const struct table *stacks, size_t row)
{
    return table_get(stacks, row, "path").known;
}

/* A program with no regions has a bare MPI call for a path. Its callers say more. */
static void prepend_callers(struct table *stacks, struct table *owner)
{
    size_t column = (size_t)table_find_column(stacks, "path");

    for (size_t row = 0; row < table_row_count(stacks); row++) {
        struct cell *cell = &stacks->cells.items[row * stacks->columns.count + column];
        const struct table_path *callers = table_get(stacks, row, "called_from").path;

        if (!callers || cell->path->parent)
            continue;

        struct table_path *path = memory_new(1, sizeof(*path));
        *path = (struct table_path){
            .parent = callers, .name = cell->path->name, .depth = callers->depth + 1};
        array_append(&owner->paths, path);
        cell->path = path;
    }
}

static void add_stacks(const struct summary *summary)
{
    size_t index = summary->document->sections.count;
    struct table all = add_view(summary, &stacks_view);
    struct table known = table_copy(&all, has_place);
    size_t count = table_row_count(&known);

    prepend_callers(&known, &summary->document->sections.items[index].table);

    struct section *section = add_excerpt(summary, &stacks_excerpt, known, 0);
    if (count > stacks_excerpt.rows)
        notes_add(&section->remarks, "--view stacks shows all %s places.", words_count(count).text);
}

static void add_findings(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    struct document *document = summary->document;
    struct table findings = add_view(summary, &findings_view);

    add_view(summary, &efficiency_view);
    if (summary->query->analysis)
        add_view(summary, &waits_view);
    else if (summary->overview.has_mpi)
        notes_add(&document->notes,
                  "The timeline is too long to analyse here. To learn why ranks wait: perfd report "
                  "%s --view findings",
                  profile->name);
    for (size_t row = 0; row < table_row_count(&findings); row++) {
        struct cell cost = table_get(&findings, row, "cost_s");
        const char *text = table_get(&findings, row, "text").text;

        if (cost.known)
            notes_add(&document->findings, "%s lost: %s (--view %s)",
                      words_seconds(cost.number).text, text,
                      table_get(&findings, row, "view").text);
        else
            notes_add(&document->findings, "%s", text);
    }
}

static void compose(const struct profile *profile, const struct query *query,
                    struct document *document)
{
    struct summary summary = {.profile = profile, .query = query, .document = document};

    overview_init(&summary.overview, profile, query);
    add_headings(profile, &document->headings);
    notes_on_failure(profile, &document->alerts);
    notes_on_signal(profile, &document->alerts);
    add_findings(&summary);
    add_view(&summary, &job_view);
    add_view(&summary, &sources_view);
    add_view(&summary, &processes_view);
    if (document->alerts.count > 0)
        add_stacks(&summary);
    add_ranks(&summary);
    add_gpus(&summary);
    add_hotspots(&summary);
    add_regions(&summary);
    add_mpi(&summary);
    add_messages(&summary);
    add_io(&summary);
    notes_on_cost(profile, &document->notes);
    notes_on_collection(profile, &document->notes);
    notes_on_names(profile, &document->notes);
    if (profile->measures.samples.count + profile->measures.calls.count == 0)
        notes_add(&document->notes, SAMPLED_WHEN_EMPTY);
    overview_finish(&summary.overview);
}

const struct view summary_view = {
    .name = "summary",
    .description = "one screen: where the time went, and what was not collected",
    .options = SELECT_RANK | GROUP_NAMES,
    .analyses = ANALYSES_IF_SMALL,
    .compose = compose,
};
