/* The few lines with which perfd-run ends. */
#include "cli/profile/gpu.h"
#include "cli/profile/roles.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/overview.h"

#define LINES_MAX 8
#define LINE_WIDTH_MAX 300
#define NAME_WIDTH 48
#define NAMES_SHOWN 2

static void add_hotspots(const struct overview *overview, text_list *lines)
{
    const struct table *table = &overview->hotspots;
    char *line = NULL;

    for (size_t row = 0; row < MIN(table_row_count(table), NAMES_SHOWN); row++) {
        double self_s = table_get(table, row, "self_cpu_s").number;
        char *name = words_shorten(table_get(table, row, "name").text, NAME_WIDTH);
        struct cell host = table_get(table, row, "inlined_into");
        char *host_name = words_shorten(host.known ? host.text : "", NAME_WIDTH);
        char *longer =
            text_format("%s%s %s %s%s%s%s", line ? line : "Hotspots", line ? "," : ":", name,
                        words_percent(self_s / overview->sampled_s).text,
                        host.known ? " (inlined into " : "", host_name, host.known ? ")" : "");
        free(host_name);
        free(name);
        free(line);
        line = longer;
    }
    if (line)
        array_append(lines, line);
}

static void add_gpus(const struct profile *profile, text_list *lines)
{
    double by_kind_ns[GPU_WORK_IDLE + 1] = {0};
    double all_ns = 0;

    array_for_each(work, &profile->measures.gpu_work) {
        if (gpu_work_is_on_device(work)) {
            by_kind_ns[work->kind] += (double)work->time_ns;
            all_ns += (double)work->time_ns;
        }
    }
    if (all_ns > 0)
        notes_add(lines, "GPU time: %s computing, %s moving data, %s idle.",
                  words_percent(by_kind_ns[GPU_WORK_KERNEL] / all_ns).text,
                  words_percent((by_kind_ns[GPU_WORK_COMMUNICATION] + by_kind_ns[GPU_WORK_COPY] +
                                 by_kind_ns[GPU_WORK_SET]) /
                                all_ns)
                      .text,
                  words_percent(by_kind_ns[GPU_WORK_IDLE] / all_ns).text);
}

static void add_mpi(const struct overview *overview, text_list *lines)
{
    double mpi_s = overview_sum(&overview->ranks, "mpi_s");
    double compute_s = overview_sum(&overview->ranks, "compute_s");
    text_list balance = {0};

    overview_note_balance(overview, &balance);
    if (overview->has_mpi)
        notes_add(lines, "MPI takes %s of the ranks' time.%s%s",
                  words_percent(mpi_s / (mpi_s + compute_s)).text, balance.count ? " " : "",
                  balance.count ? balance.items[0] : "");
    for (size_t i = 1; i < balance.count; i++)
        notes_add(lines, "%s", balance.items[i]);
    text_list_finish(&balance);
}

/* Returns a word that a shell reads as this path, allocated. */
static char *quote_path(const char *path)
{
    char *relative = text_format("%s%s", path[0] == '-' ? "./" : "", path);
    char *word = text_quote(relative);

    free(relative);
    return word;
}

static void print_line(const char *line, size_t width, FILE *stream)
{
    char *printable = words_clip(line, width);

    fprintf(stream, "perfd: %s\n", printable);
    free(printable);
}

void brief_print(const struct profile *profile, const char *path, const char *remedy, FILE *stream)
{
    text_list lines = {0};
    text_list missing = {0};
    struct overview overview;
    char *size = overview_size(profile);

    notes_on_failure(profile, &lines);
    notes_on_missing_ranks(profile, &missing);

    bool is_unfinished = profile_is_growing(profile) || (missing.count && !remedy);
    notes_add(&lines, "Recorded %s%s.", size,
              is_unfinished ? ", so far; the rest of the job may still be running" : "");
    /* A launcher that fails before any rank has started says why itself. */
    if (missing.count && remedy && (profile->ranks.count || !roles_find_culprit(profile))) {
        notes_add(&lines, "%s", missing.items[0]);
        notes_add(&lines, "%s", remedy);
    }
    overview_init(&overview, profile, &(struct query){0});
    add_hotspots(&overview, &lines);
    add_mpi(&overview, &lines);
    add_gpus(profile, &lines);
    overview_finish(&overview);
    /* Another node's file may not have its first totals yet. */
    if (profile->hosts.count == 1)
        notes_on_damage(profile, &lines);
    notes_on_cost(profile, &lines);
    notes_on_surprises(profile, &lines);

    for (size_t i = 0; i < MIN(lines.count, LINES_MAX - 1); i++)
        print_line(lines.items[i], LINE_WIDTH_MAX, stream);

    char *word = quote_path(path);
    char *last = text_format("See more with: perfd report %s", word);
    print_line(last, SIZE_MAX, stream);
    free(last);
    free(word);
    free(size);
    text_list_finish(&missing);
    text_list_finish(&lines);
}
