/* Has the trace written in a folder of its own, and moves it into place once it is whole. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/export/otf2/entry.h"
#include "cli/export/otf2/trace.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "shared/util/file.h"

/* Readers start from the last, so it moves last. */
static const char *const parts[] = {TRACE_NAME, TRACE_NAME ".def", TRACE_NAME ".marker",
                                    TRACE_NAME ".otf2"};
static const int stopping_signals[] = {SIGHUP, SIGINT, SIGTERM};

const char *otf2_version(struct error *error UNUSED)
{
    return OTF2_VERSION;
}

static int check_vacant(const struct export *export, struct error *error)
{
    int result = 0;

    for (size_t i = LENGTH(parts); i-- > 0 && result == 0;) {
        char *path = text_format("%s/%s", export->path, parts[i]);
        struct stat status;

        if (lstat(path, &status) == 0)
            result = error_set(error, EEXIST,
                               "%s exists already; remove that trace, or choose another folder "
                               "with -o",
                               path);
        free(path);
    }
    return result;
}

static int move_parts(const struct export *export, const char *stage, struct error *error)
{
    int result = check_vacant(export, error);

    for (size_t i = 0; i < LENGTH(parts) && result == 0; i++) {
        char *from = text_format("%s/%s", stage, parts[i]);
        char *to = text_format("%s/%s", export->path, parts[i]);

        if (rename(from, to) < 0 && !(errno == ENOENT && text_ends_with(from, ".marker")))
            result = export_fail(export->path, strerror(errno), error);
        free(from);
        free(to);
    }
    return result;
}

static void open_spool(struct spool *spool, const char *stage)
{
    char *path = text_format("%s/spool", stage);

    spool->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (spool->fd < 0)
        spool->code = errno;
    unlink(path);
    free(path);
}

static int judge(const struct trace *trace, struct error *error)
{
    const struct export *export = trace->export;

    if (trace_signal)
        return error_set(error, EINTR, "the export was interrupted, and nothing was written");
    if (trace->spool.code || trace->failure)
        return export_fail(export->path, trace->failure ?: strerror(trace->spool.code), error);
    if (trace->event_count == 0 && export->query->options)
        return error_set(error, ENODATA,
                         "the timeline has nothing for these ranks at this time; widen --rank, "
                         "--since or --until");
    if (trace->event_count == 0)
        return error_set(error, ENODATA,
                         "%s has no calls or counters on its timeline; record them with "
                         "--timeline on, or export its samples in another format",
                         trace->profile->name);
    return 0;
}

static void add_notes(const struct trace *trace)
{
    text_list *notes = &trace->export->notes;
    double coverage = profile_timeline_coverage(trace->profile);

    if (trace->regions.count == 0)
        notes_add(notes, "The trace has no calls, since none were measured and it cannot hold "
                         "samples; export those in another format.");
    else if (coverage < 1)
        notes_add(notes,
                  "The timeline lacks some events, so the trace has fewer calls than the report; "
                  "record with --lossless for all of them.");
    if (trace->unpaired_count)
        notes_add(notes,
                  "Left out %" PRIu64 " of the sends, receives and collectives, whose other side "
                  "is before --since or in a gap; tools would pair the wrong ones.",
                  trace->unpaired_count);
    if (trace->unplaced_count)
        notes_add(notes,
                  "Left out %" PRIu64 " of the MPI operations, whose rank, peer or window is "
                  "unknown; their bytes are metrics.",
                  trace->unplaced_count);
    if (trace->holes.overflowed)
        notes_add(notes, "There are too many peers and tags to check them all, so tools may pair "
                         "the wrong messages; select fewer with --rank.");
    notes_add(notes, "Wrote %s/" TRACE_NAME ".otf2, with %s event%s.", trace->export->path,
              words_count(trace->event_count).text, words_plural(trace->event_count));
}

static int write_staged(struct trace *trace, struct error *error)
{
    const struct export *export = trace->export;
    char *stage = text_format("%s/unfinished-XXXXXX", export->path);

    if (!mkdtemp(stage)) {
        int result = export_fail(export->path, strerror(errno), error);

        free(stage);
        return result;
    }
    open_spool(&trace->spool, stage);
    trace_write_archive(trace, stage);
    if (trace->spool.fd >= 0)
        close(trace->spool.fd);

    int result = judge(trace, error) ?: move_parts(export, stage, error);
    if (result == 0)
        add_notes(trace);
    file_remove_tree(stage);
    free(stage);
    return result;
}

static void note_signal(int number)
{
    trace_signal = number;
}

/* Those that were ignored, as under nohup, stay so. */
static void handle_signals(sighandler_t handler)
{
    for (size_t i = 0; i < LENGTH(stopping_signals); i++) {
        if (signal(stopping_signals[i], handler) == SIG_IGN)
            signal(stopping_signals[i], SIG_IGN);
    }
}

int otf2_write(struct export *export, struct error *error)
{
    bool is_new = access(export->path, F_OK) < 0;
    struct trace trace;
    int result = check_vacant(export, error) ?: trace_init(&trace, export, error);

    if (result != 0)
        return result;
    handle_signals(note_signal);
    signal(SIGXFSZ, SIG_IGN);
    result = export_make_folder(export, error) ?: write_staged(&trace, error);
    if (result < 0 && is_new)
        rmdir(export->path);
    handle_signals(SIG_DFL);
    trace_finish(&trace);
    if (trace_signal) {
        progress_finish(&export->progress);
        raise(trace_signal);
    }
    return result;
}
