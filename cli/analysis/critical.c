/* Logs work and waits, and follows them back from the end. */
#include "cli/analysis/critical.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define BLOCK_ENTRIES 65536

struct entry {
    uint32_t thread;
    uint32_t subject; /* The place, or the thread that was waited for. */
    struct span span; /* For a wait: from that thread's arrival to the end of the call. */
    uint64_t work_ns; /* 0 for a wait. */
};

struct critical {
    struct entry block[BLOCK_ENTRIES];
    size_t count;
    size_t stored_blocks;
    int fd;
    int code; /* The first errno of the file. */

    /* Where the path is, on its way back. */
    uint32_t thread;
    uint64_t time_ns;
};

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

struct critical *critical_create(void)
{
    struct critical *critical = memory_new(1, sizeof(*critical));

    critical->fd = -1;
    return critical;
}

void critical_destroy(struct critical *critical)
{
    if (critical && critical->fd >= 0)
        close(critical->fd);
    free(critical);
}

static void store_block(struct critical *critical)
{
    if (critical->fd < 0 && !critical->code) {
        char *path = text_format("%s/perfd-XXXXXX", temporary_folder());

        critical->fd = mkostemp(path, O_CLOEXEC);
        critical->code = critical->fd < 0 ? errno : 0;
        if (critical->fd >= 0)
            unlink(path);
        free(path);
    }
    if (!critical->code)
        critical->code = -file_write(critical->fd, critical->block, sizeof(critical->block));
    critical->stored_blocks++;
    critical->count = 0;
}

static void add(struct critical *critical, struct entry entry)
{
    if (critical->count == BLOCK_ENTRIES)
        store_block(critical);
    critical->block[critical->count++] = entry;
    if (entry.span.end_ns >= critical->time_ns) {
        critical->thread = entry.thread;
        critical->time_ns = entry.span.end_ns;
    }
}

void critical_add_work(struct critical *critical, uint32_t thread, const struct episode *episode)
{
    add(critical, (struct entry){thread, episode->place, episode->span, episode->time_ns});
}

void critical_add_wait(struct critical *critical, uint32_t thread, uint64_t end_ns, uint32_t cause,
                       uint64_t cause_ns)
{
    add(critical, (struct entry){thread, cause, {cause_ns, end_ns}, 0});
}

static uint64_t time_within(const struct entry *entry, const struct window *window)
{
    uint64_t length_ns = span_length_ns(entry->span);
    uint64_t shown_ns = span_length_ns(window_clip(window, entry->span));

    if (shown_ns == length_ns)
        return entry->work_ns;
    return scale_capped(entry->work_ns, (double)shown_ns / (double)length_ns);
}

static void trace_block(struct critical *critical, const struct profile *profile,
                        const struct window *window, struct map *rows, rank_time_list *times)
{
    while (critical->count > 0) {
        const struct entry *entry = &critical->block[--critical->count];

        if (entry->thread != critical->thread || entry->span.end_ns > critical->time_ns)
            continue;
        if (!entry->work_ns) {
            critical->thread = entry->subject;
            critical->time_ns = entry->span.start_ns;
            continue;
        }

        uint64_t time_ns = time_within(entry, window);
        if (!time_ns)
            continue;

        int32_t rank = profile_process_of(profile, entry->thread)->rank;
        const uint32_t key[] = {(uint32_t)rank, entry->subject};
        union map_value *index = map_put(rows, key, sizeof(key));
        if (!index->number) {
            array_append(times, ((struct rank_time){rank, entry->subject, 0}));
            index->number = times->count;
        }
        times->items[index->number - 1].time_ns += time_ns;
    }
}

int critical_trace(struct critical *critical, const struct profile *profile,
                   const struct window *window, rank_time_list *times, struct error *error)
{
    struct map rows = {0};

    while (!critical->code) {
        trace_block(critical, profile, window, &rows, times);
        if (critical->stored_blocks == 0)
            break;

        off_t offset = (off_t)(--critical->stored_blocks * sizeof(critical->block));
        if (pread(critical->fd, critical->block, sizeof(critical->block), offset) !=
            sizeof(critical->block))
            critical->code = EIO;
        critical->count = BLOCK_ENTRIES;
    }
    map_finish(&rows);
    if (critical->code)
        return error_set(error, critical->code,
                         "cannot keep a temporary file in %s: %s; set TMPDIR to a folder with room",
                         temporary_folder(), strerror(critical->code));
    return 0;
}
