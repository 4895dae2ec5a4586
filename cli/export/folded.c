/* Folded stacks: a line of "main;solve;dot 12" for each sampled stack, as flame graphs take it. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/export/samples.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "shared/util/memory.h"

/* Of the CPU time. */
#define UNSAMPLED_SHARE_TOLD 0.01

struct folding {
    const struct profile *profile;
    FILE *stream;
    char **frames; /* By name, once it has been spelled. */
};

/* The format has no escapes, so what a reader would take for its syntax is replaced. */
static char *spell_frame(const char *name)
{
    char *frame = text_escape(name, TEXT_PRINTABLE);
    char *blank = strrchr(frame, ' ');

    for (char *separator = frame; (separator = strchr(separator, ';'));)
        *separator = ':';
    /* It would be the first count of a differential line. */
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
    /* It would start a comment, or be trimmed. */
    if (*frame == '#' || *frame == ' ')
        *frame = '_';
    return frame;
}

static void write_stack(const struct folding *folding, uint32_t stack)
{
    const struct tree_node *node = &folding->profile->stacks.nodes.items[stack];
    char **frame = &folding->frames[node->name];

    if (node->parent) {
        write_stack(folding, node->parent);
        fputc(';', folding->stream);
    }
    if (!*frame)
        *frame = spell_frame(folding->profile->names.items[node->name].text);
    fputs(*frame, folding->stream);
}

static void write_lines(struct export *export, const sample_list *samples, FILE *stream)
{
    const struct profile *profile = export->profile;
    size_t stack_count = profile->stacks.nodes.count;
    struct folding folding = {profile, stream, memory_new(profile->names.count, sizeof(char *))};
    uint64_t *counts = memory_new(stack_count, sizeof(*counts));
    uint32_t *order = tree_walk(&profile->stacks, NULL);

    array_for_each(sample, samples)
        counts[sample->inner.stack] += sample->samples;
    for (size_t i = 0; i < stack_count && !ferror(stream); i++) {
        if (!counts[order[i]])
            continue;
        write_stack(&folding, order[i]);
        fprintf(stream, " %" PRIu64 "\n", counts[order[i]]);
        progress_update(&export->progress, (double)i / (double)stack_count);
    }
    for (size_t i = 0; i < profile->names.count; i++)
        free(folding.frames[i]);
    free(folding.frames);
    free(order);
    free(counts);
}

static void note_unsampled(const sample_list *samples, text_list *notes)
{
    uint64_t all_ns = 0;
    uint64_t unsampled_ns = 0;

    array_for_each(sample, samples) {
        all_ns += sample->cpu_ns;
        unsampled_ns += sample->samples ? 0 : sample->cpu_ns;
    }
    if ((double)unsampled_ns > UNSAMPLED_SHARE_TOLD * (double)all_ns)
        notes_add(notes,
                  "%s of the CPU time was in the kernel and has no samples to count; the pprof "
                  "format includes it.",
                  words_percent((double)unsampled_ns / (double)all_ns).text);
}

static int write_folded(struct export *export, struct error *error)
{
    FILE *stream = export_open(export->path, error);
    sample_list samples = {0};

    if (!stream)
        return -EIO;
    export_select_samples(export, &samples);
    write_lines(export, &samples, stream);

    int result = export_close(stream, export->path, error);
    if (result == 0) {
        note_unsampled(&samples, &export->notes);
        export_note_samples(export, &samples);
    }
    array_finish(&samples);
    return result;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .description = "sampled stacks as text, for flame graphs",
    .shape = EXPORT_TEXT_FILE,
    .options = SELECT_RANK | SELECT_WINDOW,
    .source = "sample",
    .write = write_folded,
};
