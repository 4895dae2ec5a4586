/*
 * Brings the files' clocks onto one axis. The wall clock places each host's start and gives its
 * rate. Its steps are left out, so they change no duration.
 */
#include "cli/profile/clocks.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "shared/segment/clock.h"
#include "shared/util/memory.h"

/* Two readings of the wall clock that differ by more than these explain have a step between. */
#define READING_NOISE_NS (10.0 * NS_PER_US)
#define WALL_DRIFT_MAX 250e-6
/* A wall clock that gains less over the whole run has no drift. */
#define GAIN_MIN_NS (2.0 * NS_PER_US)

#define PIECE_MIN_NS (10 * NS_PER_S)
#define PIECES_MAX 256
#define ALL_PIECES_MAX 32768
/* 52 days, up to which a double holds each nanosecond. Later times get the last bend. */
#define LENGTH_MAX_NS (UINT64_C(1) << 52)

/* How wrong a host's wall clock is taken to be, at most, where a copy cannot be told as one. */
#define WALL_ERROR_MAX_NS (3600.0 * NS_PER_S)

void clocks_link(struct file *file, const struct rows *rows)
{
    array_for_each(row, &rows->clocks)
        array_append(&file->readings, ((struct wall_reading){row->monotonic_ns, row->realtime_ns}));
}

static double difference(uint64_t one, uint64_t other)
{
    return (double)(int64_t)(one - other);
}

static uint64_t add_signed(uint64_t time_ns, double change_ns)
{
    return change_ns < 0 ? subtract_capped(time_ns, scale_capped(1, 0.5 - change_ns))
                         : add_capped(time_ns, scale_capped(1, 0.5 + change_ns));
}

uint64_t clock_job_ns(const struct clock *clock, uint64_t local_ns)
{
    double bend_ns =
        clock->bends_ns ? clock_interpolate(clock, clock->bends_ns, (double)local_ns) : 0;

    return add_capped(add_signed(local_ns, bend_ns), clock->delay_ns);
}

/* The inverse. Bends are so flat that each round gains at least a bit, and mostly twelve. */
static uint64_t find_local_ns(const struct clock *clock, uint64_t job_ns)
{
    uint64_t bent_ns = subtract_capped(job_ns, clock->delay_ns);
    uint64_t local_ns = bent_ns;

    for (int round = 0; clock->bends_ns && round < 8; round++)
        local_ns =
            add_signed(bent_ns, -clock_interpolate(clock, clock->bends_ns, (double)local_ns));
    return local_ns;
}

/* A file's start on its kernel's clock, which no time namespace shifts. */
static uint64_t kernel_start_ns(const struct file *file)
{
    return file->node.start_ns - (uint64_t)file->node.clock_offset_ns;
}

/* The files of one host and boot share a clock. */
static void find_clocks(struct profile *profile)
{
    ARRAY(uint64_t) starts_ns = {0};
    struct map indexes = {0};

    array_for_each(file, &profile->files) {
        const char *boot_id = *file->node.boot_id ? file->node.boot_id : NULL;
        /* One that has lost its description has no start to compare. */
        const uintptr_t key[] = {file->host, file->node.start_ns ? (uintptr_t)boot_id : 1};
        union map_value *index = map_put(&indexes, key, sizeof(key));

        if (!index->number) {
            array_push(&profile->clocks)->host = file->host;
            index->number = profile->clocks.count;
        }
        file->clock = (uint32_t)index->number - 1;

        uint64_t *start_ns = array_at(&starts_ns, file->clock);
        *start_ns = *start_ns ? MIN(*start_ns, kernel_start_ns(file)) : kernel_start_ns(file);
    }
    array_for_each(file, &profile->files) {
        struct clock *clock = &profile->clocks.items[file->clock];

        file->lag_ns = subtract_capped(kernel_start_ns(file), *array_at(&starts_ns, file->clock));
        clock->length_ns = MAX(clock->length_ns, file_local_ns(file, file->node.now_ns));
    }
    array_for_each(clock, &profile->clocks) {
        uint64_t most = MIN(MAX(ALL_PIECES_MAX / profile->clocks.count, 1), PIECES_MAX);

        clock->length_ns = MIN(MAX(clock->length_ns, 1), LENGTH_MAX_NS);
        clock->piece_count = (uint32_t)MIN(clock->length_ns / PIECE_MIN_NS + 1, most);
    }
    array_for_each(process, &profile->processes)
        profile->clocks.items[profile->files.items[process->file].clock].has_ranks |=
            process->rank >= 0;
    array_finish(&starts_ns);
    map_finish(&indexes);
}

static int compare_readings(const void *left, const void *right)
{
    return COMPARE((int64_t)((const struct wall_reading *)left)->time_ns,
                   (int64_t)((const struct wall_reading *)right)->time_ns);
}

/* What the wall clock gained between a reading and the next. Returns false if it stepped. */
static bool find_gain(const struct wall_reading *reading, double *length_ns, double *gain_ns)
{
    *length_ns = (double)(reading[1].time_ns - reading->time_ns);
    *gain_ns = difference(reading[1].realtime_ns, reading->realtime_ns) - *length_ns;
    return fabs(*gain_ns) <= READING_NOISE_NS + WALL_DRIFT_MAX * *length_ns;
}

static void measure_drift(struct clock *clock, const wall_reading_list *readings)
{
    double steady_ns = 0;
    double gained_ns = 0;

    for (size_t i = 0; i + 1 < readings->count; i++) {
        double length_ns, gain_ns;

        if (find_gain(&readings->items[i], &length_ns, &gain_ns)) {
            steady_ns += length_ns;
            gained_ns += gain_ns;
        }
    }
    if (fabs(gained_ns) > GAIN_MIN_NS && steady_ns > 0)
        clock->wall_drift = MAX(MIN(gained_ns / steady_ns, WALL_DRIFT_MAX), -WALL_DRIFT_MAX);
}

/* Across a step, and past the last reading, the clock keeps its mean rate. */
static void follow_wall_clock(struct clock *clock, const wall_reading_list *readings,
                              double *offsets_ns)
{
    double local_ns = difference(readings->items[0].time_ns, 0);
    double gained_ns = 0;
    uint32_t end = 1;

    for (size_t i = 0; i < readings->count; i++) {
        double length_ns = INFINITY;
        double gain_ns = 0;
        double drift = clock->wall_drift;

        if (i + 1 < readings->count && !find_gain(&readings->items[i], &length_ns, &gain_ns)) {
            clock->step_count++;
            clock->stepped_ns += gain_ns - drift * length_ns;
        } else if (i + 1 < readings->count && clock->wall_drift != 0) {
            drift = gain_ns / MAX(length_ns, READING_NOISE_NS);
        }
        for (; end <= clock->piece_count && end * clock_piece_ns(clock) <= local_ns + length_ns;
             end++)
            offsets_ns[end] = gained_ns + drift * MAX(end * clock_piece_ns(clock) - local_ns, 0);
        gained_ns += drift * length_ns;
        local_ns += length_ns;
    }
}

/* Whatever it is given, the clock then runs at between half and one and a half times its rate. */
static void set_bends(struct clock *clock, const double *offsets_ns)
{
    double *bends_ns = memory_new(clock->piece_count + 1, sizeof(*bends_ns));
    double most_ns = clock_piece_ns(clock) / 2;
    bool is_bent = false;

    for (uint32_t i = 1; i <= clock->piece_count; i++) {
        double change_ns = offsets_ns[i] - offsets_ns[0] - bends_ns[i - 1];

        bends_ns[i] = bends_ns[i - 1] + MAX(MIN(change_ns, most_ns), -most_ns);
        is_bent |= fabs(bends_ns[i]) >= 1;
    }
    free(clock->bends_ns);
    clock->bends_ns = is_bent ? bends_ns : NULL;
    if (!is_bent)
        free(bends_ns);
}

static void fit_clock(struct clock *clock, wall_reading_list *readings, bool is_alone)
{
    double *offsets_ns = memory_new(clock->piece_count + 1, sizeof(*offsets_ns));

    array_sort(readings, compare_readings);
    clock->realtime_ns = readings->items[0].realtime_ns - readings->items[0].time_ns;
    measure_drift(clock, readings);
    follow_wall_clock(clock, readings, offsets_ns);
    if (!is_alone)
        set_bends(clock, offsets_ns);
    free(offsets_ns);
}

static void fit_clocks(struct profile *profile)
{
    wall_reading_list *lists = memory_new(profile->clocks.count, sizeof(*lists));

    array_for_each(file, &profile->files) {
        array_for_each(reading, &file->readings) {
            reading->time_ns += file->lag_ns - file->node.start_ns;
            array_append(&lists[file->clock], *reading);
        }
        array_finish(&file->readings);
    }
    for (size_t i = 0; i < profile->clocks.count; i++) {
        struct clock *clock = &profile->clocks.items[i];

        if (lists[i].count)
            fit_clock(clock, &lists[i], profile->clocks.count == 1);
        if (clock->realtime_ns)
            profile->realtime_ns = MIN(profile->realtime_ns ?: UINT64_MAX, clock->realtime_ns);
        array_finish(&lists[i]);
    }
    array_for_each(clock, &profile->clocks)
        clock->delay_ns = subtract_capped(clock->realtime_ns, profile->realtime_ns);
    free(lists);
}

static void place_files(struct profile *profile)
{
    profile->wall_ns = 0;
    array_for_each(file, &profile->files) {
        const struct clock *clock = &profile->clocks.items[file->clock];

        file->delay_ns = clock_job_ns(clock, file->lag_ns);
        file->bent_clock = clock->bends_ns ? clock : NULL;
        profile->wall_ns = MAX(profile->wall_ns, file_time_ns(file, file->node.now_ns));
    }
}

/* To the job's axis, or back to the file's monotonic clock. */
static void convert(const struct profile *profile, uint32_t index, bool back, uint64_t *time_ns)
{
    const struct file *file = &profile->files.items[index];

    if (back) {
        uint64_t local_ns = find_local_ns(&profile->clocks.items[file->clock], *time_ns);

        *time_ns = add_capped(subtract_capped(local_ns, file->lag_ns), file->node.start_ns);
    } else {
        *time_ns = file_time_ns(file, *time_ns);
    }
}

static void convert_span(const struct profile *profile, uint32_t file, bool back, struct span *span)
{
    convert(profile, file, back, &span->start_ns);
    convert(profile, file, back, &span->end_ns);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct span *)left)->start_ns, ((const struct span *)right)->start_ns);
}

static void convert_process(const struct profile *profile, struct process *process, bool back)
{
    uint64_t previous_end_ns = 0;

    convert_span(profile, process->file, back, &process->life);
    convert(profile, process->file, back, &process->gave_up_ns);
    array_sort(&process->pauses, compare_starts);
    array_for_each(pause, &process->pauses) {
        convert_span(profile, process->file, back, pause);
        pause->start_ns = MAX(pause->start_ns, previous_end_ns);
        pause->end_ns = MAX(pause->end_ns, pause->start_ns);
        previous_end_ns = pause->end_ns;
    }
}

static int compare_positions(const void *left, const void *right, void *profile)
{
    uint32_t one = ((const struct position *)left)->origin.thread;
    uint32_t other = ((const struct position *)right)->origin.thread;

    return COMPARE(profile_process_of(profile, one)->rank, profile_process_of(profile, other)->rank)
               ?: COMPARE(one, other);
}

static void convert_positions(struct profile *profile, position_list *positions, bool back)
{
    array_for_each(position, positions) {
        uint32_t file = profile_process_of(profile, position->origin.thread)->file;

        convert(profile, file, back, &position->seen_ns);
        convert(profile, file, back, &position->sampled_ns);
    }
}

static void sort_positions(struct profile *profile, position_list *positions)
{
    if (positions->count)
        qsort_r(positions->items, positions->count, sizeof(*positions->items), compare_positions,
                profile);
}

static void convert_all(struct profile *profile, bool back)
{
    array_for_each(process, &profile->processes)
        convert_process(profile, process, back);
    array_for_each(thread, &profile->threads)
        convert_span(profile, profile->processes.items[thread->process].file, back, &thread->life);
    array_for_each(sum, &profile->measures.series)
        convert_span(profile, profile->series.items[sum->series].file, back, &sum->extent);
    array_for_each(mark, &profile->marks)
        convert(profile, profile_process_of(profile, mark->origin.thread)->file, back,
                &mark->time_ns);
    convert_positions(profile, &profile->positions, back);
    convert_positions(profile, &profile->hang_positions, back);
}

void clocks_align(struct profile *profile)
{
    find_clocks(profile);
    fit_clocks(profile);
    place_files(profile);
    convert_all(profile, false);
    sort_positions(profile, &profile->positions);
    sort_positions(profile, &profile->hang_positions);
}

double *clocks_copy_offsets(const struct clock *clock)
{
    double *offsets_ns = memory_new(clock->piece_count + 1, sizeof(*offsets_ns));

    for (uint32_t i = 0; i <= clock->piece_count; i++)
        offsets_ns[i] = (double)clock->delay_ns + (clock->bends_ns ? clock->bends_ns[i] : 0);
    return offsets_ns;
}

void clocks_move(struct profile *profile, double *const *offsets_ns)
{
    const struct clock *reference = &profile->clocks.items[clocks_reference(profile)];
    double start_ns = INFINITY;

    convert_all(profile, true);
    for (size_t i = 0; i < profile->clocks.count; i++) {
        if (profile->clocks.items[i].realtime_ns || profile->clocks.items[i].has_ranks)
            start_ns = MIN(start_ns, offsets_ns[i][0]);
    }
    for (size_t i = 0; i < profile->clocks.count; i++) {
        struct clock *clock = &profile->clocks.items[i];

        clock->delay_ns = add_signed(0, offsets_ns[i][0] - start_ns);
        set_bends(clock, offsets_ns[i]);
    }
    if (reference->realtime_ns)
        profile->realtime_ns = subtract_capped(reference->realtime_ns, reference->delay_ns);
    place_files(profile);
    convert_all(profile, false);
}

uint32_t clocks_reference(const struct profile *profile)
{
    if (!profile->ranks.count)
        return 0;
    return profile->files.items[profile->processes.items[profile->ranks.items[0].process].file]
        .clock;
}

static double stamp_ns(struct statx_timestamp stamp)
{
    return (double)stamp.tv_sec * NS_PER_S + stamp.tv_nsec;
}

double clocks_silence_ns(const char *path, const struct rows *rows)
{
    const Perfd__V1__Node *node = rows->nodes.items;
    const Perfd__V1__Clock *latest = NULL;
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    struct statx status;

    array_for_each(clock, &rows->clocks) {
        if (!latest || clock->monotonic_ns > latest->monotonic_ns)
            latest = clock;
    }
    if (!latest || !rows->nodes.count)
        return INFINITY;

    double told_ns = difference(now_ns, latest->realtime_ns + node->now_ns - latest->monotonic_ns);
    if (statx(AT_FDCWD, path, 0, STATX_MTIME | STATX_BTIME, &status) < 0)
        return told_ns;

    /* A copy is new, however old its contents. It took less time to write than the run did. */
    double stamped_ns = (double)now_ns - stamp_ns(status.stx_mtime);
    bool is_original =
        status.stx_mask & STATX_BTIME
            ? stamp_ns(status.stx_mtime) - stamp_ns(status.stx_btime) >
                  difference(node->now_ns, MAX(node->start_ns, node->attached_ns)) / 2
            : fabs(told_ns) <= WALL_ERROR_MAX_NS;
    return is_original && fabs(stamped_ns) < fabs(told_ns) ? stamped_ns : told_ns;
}
