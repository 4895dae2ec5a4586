/* Reads dials, and adds their steps to series. */
#include "daemon/sources/node/meters.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "daemon/recorder.h"

#define DIALS_MAX 512
#define DESCRIPTORS_NEEDED 32
#define TEXT_SIZE 512

static int open_in(const char *folder, const char *file)
{
    char *path = text_format("%s/%s", folder, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int result = fd < 0 ? -errno : fd;

    free(path);
    return result;
}

/* sysfs makes a file's text afresh for each read from its start. */
static int read_field(int fd, uint32_t field, uint64_t *value)
{
    char text[TEXT_SIZE];
    ssize_t size = pread(fd, text, sizeof(text) - 1, 0);
    char *rest = text;

    if (size < 0)
        return -errno;
    text[size] = '\0';
    for (uint32_t i = 0; i <= field; i++) {
        const char *start = rest;

        *value = strtoull(start, &rest, 10);
        if (rest == start)
            return -ENODATA;
    }
    return 0;
}

uint64_t meters_read_number(const char *folder, const char *file)
{
    int fd = open_in(folder, file);
    uint64_t value = 0;

    if (fd >= 0) {
        read_field(fd, 0, &value);
        close(fd);
    }
    return value;
}

static struct meter *find_meter(struct meters *meters, const struct dial_options *options)
{
    struct recorder *recorder = meters->recorder;

    array_for_each(meter, &meters->list) {
        if (strcmp(meter->name, options->name) == 0 && meter->scale == options->scale)
            return meter;
    }

    struct meter *meter = array_push(&meters->list);
    meter->name = text_copy(options->name);
    meter->scale = options->scale;
    series_init(&meter->series, recorder,
                &(struct series_options){options->name, options->unit, SERIES_AMOUNT,
                                         recorder->source_rows[SOURCE_NODE],
                                         .start_ns = recorder->counter_time.ns});
    return meter;
}

int meters_add(struct meters *meters, const char *folder, const char *file,
               const struct dial_options *options)
{
    struct dial dial = {open_in(folder, file), options->field, options->range, options->stuck, 0};

    if (dial.fd < 0)
        return dial.fd;

    int result = read_field(dial.fd, dial.field, &dial.last);
    if (result == 0 && dial.stuck && dial.last == dial.stuck)
        result = -EOVERFLOW;
    /* Segments need descriptors more, so most of a low limit is left to them. */
    if (result == 0 &&
        meters->dial_count >=
            MIN(DIALS_MAX, (size_t)MAX(getdtablesize() - DESCRIPTORS_NEEDED, 0) / 8)) {
        recorder_note(meters->recorder, source_name(SOURCE_NODE),
                      "%s leaves out some devices, since only %zu files are kept open",
                      options->name, meters->dial_count);
        result = -EMFILE;
    }
    if (result < 0) {
        close(dial.fd);
        return result;
    }

    struct meter *meter = find_meter(meters, options);
    array_append(&meter->dials, dial);
    meters->dial_count++;
    return 0;
}

static void read_meter(struct meter *meter, uint64_t time_ns)
{
    bool was_read = false;
    uint64_t steps = 0;

    array_for_each(dial, &meter->dials) {
        uint64_t value = 0;

        if (read_field(dial->fd, dial->field, &value) < 0)
            continue;
        if (value >= dial->last)
            steps += value - dial->last;
        else if (dial->range >= dial->last)
            steps += dial->range - dial->last + value;
        else /* It was reset, and what it had counted since the last reading is lost. */
            meter->series.estimated = true;
        meter->series.estimated |= dial->stuck && value == dial->stuck;
        dial->last = value;
        was_read = true;
    }
    if (was_read)
        series_add(&meter->series, time_ns, (double)steps * meter->scale);
}

void meters_read(struct meters *meters, uint64_t time_ns)
{
    array_for_each(meter, &meters->list)
        read_meter(meter, time_ns);
}

void meters_finish(struct meters *meters)
{
    array_for_each(meter, &meters->list) {
        array_for_each(dial, &meter->dials)
            close(dial->fd);
        array_finish(&meter->dials);
        free(meter->name);
    }
    array_finish(&meters->list);
}
