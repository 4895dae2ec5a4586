/* Puts a comparison into tables: a whole one for programs, and a few short ones for people. */
#include <math.h>
#include <string.h>

#include "cli/diff/diff.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"

#define ROWS_FOR_PEOPLE 8
#define VALUE_WIDTH 34

static const struct {
    const char *view;
    const char *title;
    const char *things;
} parts[PART_COUNT] = {
    [PART_REGIONS] = {"regions", "Regions", "regions"},
    [PART_HOTSPOTS] = {"hotspots", "Hotspots, by CPU time", "samples"},
    [PART_MPI] = {"mpi", "MPI calls", "MPI calls"},
};

static const struct column columns[] = {
    {"view", COLUMN_TEXT, COLUMN_DATA_ONLY},
    {"name", COLUMN_TEXT, 0},
    {"old_s", COLUMN_SECONDS, 0},
    {"new_s", COLUMN_SECONDS, 0},
    {"change_s", COLUMN_SECONDS, 0},
    {"change_fraction", COLUMN_FRACTION, 0},
    {"significant", COLUMN_BOOLEAN, COLUMN_DATA_ONLY},
    {"noise_s", COLUMN_SECONDS, COLUMN_DATA_ONLY},
    {"self_change_s", COLUMN_SECONDS, COLUMN_SPARE},
    {"rank_max_change_s", COLUMN_SECONDS, COLUMN_SPARE},
    {"old_runnable_s", COLUMN_SECONDS, COLUMN_DATA_ONLY},
    {"new_runnable_s", COLUMN_SECONDS, COLUMN_DATA_ONLY},
    {"old_calls", COLUMN_NUMBER, COLUMN_DATA_ONLY},
    {"new_calls", COLUMN_NUMBER, COLUMN_DATA_ONLY},
    {"old_value", COLUMN_TEXT, 0},
    {"new_value", COLUMN_TEXT, 0},
};

/* All but the view, the name and a fact's two values. */
#define NUMBER_COLUMN_COUNT (LENGTH(columns) - 4)

static struct cell cell_runnable(bool known, const struct amount *amount)
{
    return cell_if(known, cell_number(MAX(amount->time_s - amount->own_s, 0)));
}

static void add_change(const struct diff *diff, const struct change *change, struct table *table)
{
    const struct item *old = change->old;
    const struct item *new = change->new;
    bool has_old = diff->old.has[change->part];
    bool has_new = diff->new.has[change->part];
    bool known = change->is_known;
    bool is_call = change->part != PART_HOTSPOTS;
    bool has_ranks = diff->old.rank_count > 1 || diff->new.rank_count > 1;

    table_add(
        table, cell_text(parts[change->part].view), cell_text(change->name),
        cell_if(has_old, cell_estimated_if(old->estimated, cell_number(old->mean.time_s))),
        cell_if(has_new, cell_estimated_if(new->estimated, cell_number(new->mean.time_s))),
        cell_if(known, cell_number(change->change_s)),
        cell_if(known, cell_number(change->change_s / old->mean.time_s)),
        cell_boolean(change->certain_s != 0),
        cell_if(known, cell_number(MAX(change->noise_s, diff->floor_s))),
        cell_if(known && change->part == PART_REGIONS, cell_number(new->self_s - old->self_s)),
        cell_if(known && has_ranks, cell_number(new->slowest.time_s - old->slowest.time_s)),
        cell_runnable(has_old && is_call && diff->uses_sched, &old->mean),
        cell_runnable(has_new && is_call && diff->uses_sched, &new->mean),
        cell_if(has_old && is_call, cell_number(old->calls)),
        cell_if(has_new && is_call, cell_number(new->calls)), CELL_NULL, CELL_NULL);
}

static void add_wall(const struct diff *diff, struct table *table)
{
    const struct amount *old = &diff->old.wall;
    const struct amount *new = &diff->new.wall;
    double change_s = new->time_s - old->time_s;

    table_add(table, cell_text("job"), cell_text("wall_s"), cell_number(old->time_s),
              cell_number(new->time_s), cell_number(change_s), cell_number(change_s / old->time_s),
              cell_boolean(diff->wall_certain_s != 0),
              cell_number(MAX(diff->wall_noise_s, diff->floor_s)), CELL_NULL, CELL_NULL,
              cell_runnable(diff->uses_sched, old), cell_runnable(diff->uses_sched, new), CELL_NULL,
              CELL_NULL, CELL_NULL, CELL_NULL);
}

static struct cell copy_cell(struct table *table, struct cell cell)
{
    return cell.known ? table_keep(table, text_copy(cell.text)) : CELL_NULL;
}

static void compose_for_programs(const struct diff *diff, const struct table *facts,
                                 struct document *document)
{
    static const struct cell no_numbers[NUMBER_COLUMN_COUNT];
    struct section *section = array_push(&document->sections);
    struct table *table = &section->table;
    size_t limit = diff->request->query.limit ?: SIZE_MAX;

    section->name = "diff";
    table_add_columns(table, columns, LENGTH(columns));
    for (size_t row = 0; row < table_row_count(facts); row++) {
        const struct cell *fact = table_row(facts, row);

        table_add(table, cell_text("job"), copy_cell(table, fact[0]));
        table_add_cells(table, no_numbers, LENGTH(no_numbers));
        table_add(table, copy_cell(table, fact[1]), copy_cell(table, fact[2]));
    }
    add_wall(diff, table);
    for (size_t i = 0; i < MIN(diff->changes.count, limit); i++)
        add_change(diff, &diff->changes.items[i], table);
}

static bool ends_word(char character)
{
    return character == ' ' || character == ',' || character == '/';
}

/* Of a long value, shows the words that differ from the other's, and the one before them. */
static struct cell cell_difference(struct table *table, struct cell value, struct cell other)
{
    if (!value.known)
        return cell_text("-");
    if (!other.known || MAX(strlen(value.text), strlen(other.text)) <= VALUE_WIDTH)
        return copy_cell(table, value);

    const char *text = value.text;
    size_t start = 0;
    size_t word = 0;
    size_t end = strlen(text);

    for (size_t i = 0; text[i] && text[i] == other.text[i]; i++) {
        if (ends_word(text[i])) {
            start = word;
            word = i + 1;
        }
    }
    for (size_t i = end, j = strlen(other.text);
         i > word && j > word && text[--i] == other.text[--j];) {
        if (ends_word(text[i]))
            end = i;
    }
    return table_keep(table, text_format("%s%.*s%s", start ? "... " : "", (int)(end - start),
                                         text + start, text[end] ? " ..." : ""));
}

static void add_facts_section(const struct table *facts, struct document *document)
{
    if (table_row_count(facts) == 0) {
        notes_add(&document->notes,
                  "The two jobs have the same command, binaries, hosts and settings.");
        return;
    }

    struct section *section = array_push(&document->sections);
    struct table *table = &section->table;
    section->name = "What differs between the jobs";
    table_add_columns(table, facts->columns.items, facts->columns.count);
    for (size_t row = 0; row < table_row_count(facts); row++) {
        const struct cell *fact = table_row(facts, row);

        table_add(table, copy_cell(table, fact[0]), cell_difference(table, fact[1], fact[2]),
                  cell_difference(table, fact[2], fact[1]));
    }
}

/* Returns how many of the part's rows are within the noise. */
static size_t add_part_section(const struct diff *diff, enum part part, struct document *document)
{
    const struct diff_request *request = diff->request;
    size_t limit = request->has_limit ? request->query.limit ?: SIZE_MAX : ROWS_FOR_PEOPLE;
    struct section section = {.name = parts[part].title};
    size_t count = 0;
    size_t quiet_count = 0;

    table_add_columns(&section.table, columns, LENGTH(columns));
    array_for_each(change, &diff->changes) {
        if (change->part != part || !change->is_known)
            continue;
        if (change->certain_s == 0)
            quiet_count++;
        else if (count++ < limit)
            add_change(diff, change, &section.table);
    }
    if (count > limit)
        notes_add(&section.remarks, "Cut to the largest %zu of %zu changes; --limit 0 shows all.",
                  limit, count);
    if (count > 0)
        array_append(&document->sections, section);
    else
        table_finish(&section.table);
    return quiet_count;
}

static void add_heading(const char *side, const struct run *run, struct document *document)
{
    size_t count = run->profile->ranks.count;
    char *ranks = count ? text_format(", %s rank%s", words_count(count).text, words_plural(count))
                        : text_copy("");

    notes_add(&document->headings, "  %s: %s wall, %s CPU%s", side,
              words_seconds(run->wall.time_s).text,
              words_time(profile_cost(run->profile).job_cpu_ns).text, ranks);
    free(ranks);
}

static void compose_for_people(const struct diff *diff, const struct table *facts,
                               struct document *document)
{
    const struct run *runs[] = {&diff->old, &diff->new};
    size_t quiet_count = 0;

    document->composite = true;
    notes_add(&document->headings, "What changed from %s to %s", diff->old.path, diff->new.path);
    add_heading("old", runs[0], document);
    add_heading("new", runs[1], document);
    add_facts_section(facts, document);
    for (enum part part = 0; part < PART_COUNT; part++)
        quiet_count += add_part_section(diff, part, document);
    if (quiet_count < diff->changes.count && (runs[0]->rank_count > 1 || runs[1]->rank_count > 1))
        notes_add(&document->notes, "Times and calls are means over the ranks.");
    if (quiet_count > 0)
        notes_add(&document->notes, "%s row%s within the noise; --format csv or json has all.",
                  words_count(quiet_count).text, quiet_count == 1 ? " is" : "s are");
}

static void note_pauses(const struct run *run, text_list *notes)
{
    array_for_each(process, &run->profile->processes) {
        if (process->pauses.count > 0) {
            notes_add(
                notes,
                "%s was paused at times: its rows leave those out, and its wall time does not.",
                run->path);
            return;
        }
    }
}

static void note_gaps(const struct diff *diff, text_list *notes)
{
    const char *region = diff->request->query.region;

    for (enum part part = 0; part < PART_COUNT; part++) {
        if (diff->old.has[part] != diff->new.has[part])
            notes_add(notes, "%s has no %s, so those are not compared.",
                      diff->old.has[part] ? diff->new.path : diff->old.path, parts[part].things);
    }
    note_pauses(&diff->old, notes);
    note_pauses(&diff->new, notes);
    if (region && diff->changes.count == 0)
        notes_add(notes, "No region of either run matches '%s'.", region);
    if (!diff->uses_sched)
        notes_add(notes,
                  "A run has no scheduler data, so waiting for a CPU may pass for a change.");
}

static bool is_complete(const struct profile *profile)
{
    text_list notes = {0};

    notes_on_damage(profile, &notes);
    notes_on_unfinished(profile, &notes);

    bool complete = notes.count == 0;
    text_list_finish(&notes);
    return complete;
}

enum verdict diff_compose(const struct diff *diff, bool is_for_people, struct document *document)
{
    const struct profile *old = diff->old.profile;
    const struct profile *new = diff->new.profile;
    text_list *findings = is_for_people ? &document->findings : &document->notes;
    text_list sentences = {0};
    struct table facts = {0};
    enum verdict verdict = gate_judge(diff, &sentences);

    document->recording = new->name;
    document->view = "diff";
    document->complete = is_complete(old) && is_complete(new);
    document->timeline_coverage =
        fmin(profile_timeline_coverage(old), profile_timeline_coverage(new));
    note_gaps(diff, &document->notes);
    document->warning_count = document->notes.count;
    array_for_each(sentence, &sentences)
        array_append(verdict == VERDICT_PASSED ? findings : &document->alerts, *sentence);
    array_finish(&sentences);
    if (verdict != VERDICT_UNFIT)
        findings_tell(diff, findings);

    differences_find(diff, &facts);
    (is_for_people ? compose_for_people : compose_for_programs)(diff, &facts, document);
    table_finish(&facts);
    return verdict;
}
