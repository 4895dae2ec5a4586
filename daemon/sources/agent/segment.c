/* Checks and maps a segment, and follows its header: rank, pauses and new slots. */
#include "daemon/sources/agent/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/attach/adopt.h"
#include "daemon/job/describe.h"
#include "daemon/job/history.h"
#include "daemon/sources/agent/heap.h"
#include "daemon/sources/agent/injected.h"
#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/slot.h"
#include "daemon/sources/agent/spans.h"
#include "daemon/sources/agent/timers.h"
#include "daemon/sources/gpu/gpu.h"
#include "shared/util/memory.h"

#define WORLD_SIZE_MAX (1 << 24)
#define COST_MAX (SEGMENT_COST_SCALE * 100000)

/* With no budget, or a small ring, a glance would come too late. */
#define EAGER_DRAIN_INTERVAL_NS NS_PER_MS
#define DRAIN_INTERVAL_MIN_NS (100 * NS_PER_US)
/* A ring should get no fuller than one part in this many. */
#define RING_FILL_PARTS 8
/* A ring emptier than this can wait for a glance to find it fuller. */
#define QUIET_RING_PARTS 32
/* One that is found fuller than this has had a burst, and the next must not go unseen for long. */
#define BURST_RING_PARTS 4

static bool geometry_is_valid(const struct segment_geometry *geometry, uint64_t file_bytes)
{
    uint64_t ring_bytes = geometry->ring_words * sizeof(uint64_t);

    return geometry->page_bytes == (uint32_t)getpagesize() && geometry->names >= NAME_FIRST_FREE &&
           geometry->names <= SEGMENT_NAMES_MAX && geometry->text_bytes <= SEGMENT_TEXT_MAX &&
           geometry->slots <= SEGMENT_SLOTS_MAX && geometry->nodes >= TALLY_FIRST_FREE &&
           geometry->nodes <= SEGMENT_NODES_MAX && geometry->sums <= SEGMENT_SUMS_MAX &&
           geometry->heap_places <= geometry->names * HEAP_PLACES_PER_NAME &&
           ring_bytes >= AGENT_RING_BYTES_MIN && ring_bytes <= AGENT_RING_BYTES_MAX &&
           !(ring_bytes & (ring_bytes - 1)) &&
           segment_slot_offset(geometry, geometry->slots) <= file_bytes;
}

/* If it could shrink, touching the mapping could raise SIGBUS. */
static bool is_sealed(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);

    return seals >= 0 && seals & F_SEAL_SHRINK;
}

static int read_header(struct segment_reader *segment)
{
    struct recorder *recorder = segment->recorder;
    pid_t pid = segment->process->pid;
    struct segment_header header;
    struct stat status;

    if (!is_sealed(segment->fd) || fstat(segment->fd, &status) < 0 ||
        pread(segment->fd, &header, sizeof(header), 0) != sizeof(header) ||
        header.magic != SEGMENT_MAGIC)
        return -EBADMSG;
    if (header.version != SEGMENT_VERSION)
        return -EPROTONOSUPPORT;
    if (!geometry_is_valid(&header.geometry, (uint64_t)status.st_size))
        return -EBADMSG;

    segment->own_pid = header.pid;
    segment->has_own_pids = header.pid != pid;
    if (segment->has_own_pids) {
        uint64_t own_pid = procfs_read_number(pid, 0, "status", "NSpid:");

        if (own_pid && own_pid != (uint64_t)header.pid)
            return -ESRCH;
    }
    segment->inode = status.st_ino;
    segment->geometry = header.geometry;
    if (segment->process->was_running && header.injection.kind <= INJECTION_OF_AGENT)
        segment->injection = (enum injection_kind)header.injection.kind;
    segment->timebase = header.tick_source == TICKS_FROM_COUNTER ? &recorder->counter_time
                                                                 : &recorder->monotonic_time;
    /* It may be newer than the latest reading, and must not seem older than its program's exec. */
    struct timebase fresh = *segment->timebase;
    timebase_update(&fresh);
    segment->start_ns = timebase_past_ns(&fresh, header.start_ticks);
    segment->is_old =
        segment->process->was_running && segment->start_ns < recorder->node->attached_ns;
    segment->start_ns = MAX(segment->start_ns, recorder->options->start_ns);
    segment->drained_ns = segment->start_ns;
    segment->timed_cost_ticks = (double)MIN(header.timed_cost, COST_MAX) / SEGMENT_COST_SCALE;
    segment->thinned_cost_ticks = (double)MIN(header.thinned_cost, COST_MAX) / SEGMENT_COST_SCALE;
    return 0;
}

/* The lock goes with its process, so a guest takes over from a daemon that has died. */
static void claim(struct segment_reader *segment)
{
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};

    segment->is_guest =
        fcntl(segment->fd, F_SETLK, &lock) < 0 && (errno == EAGAIN || errno == EACCES);
}

int segment_reader_create(struct process *process, int fd, struct segment_reader **created)
{
    struct segment_reader segment = {process->recorder, process, fd, .header = NULL};

    int result = read_header(&segment);
    if (result == 0) {
        segment.header = mmap(NULL, segment_head_bytes(&segment.geometry), PROT_READ | PROT_WRITE,
                              MAP_SHARED, fd, 0);
        result = segment.header == MAP_FAILED ? -errno : 0;
    }
    if (result < 0)
        return result;
    /* An attachment that was killed has left them on. */
    if (!process->recorder->options->injects)
        injected_release(&segment);
    if (segment.is_released && segment.injection == INJECTION_OF_AGENT) {
        munmap(segment.header, segment_head_bytes(&segment.geometry));
        return -ENODATA;
    }
    claim(&segment);
    if (segment.is_old && segment.injection != INJECTION_OF_AGENT) {
        adopt_backdate(process);
        segment.start_ns = process->row->start_ns;
    }
    /* The agent may have started unpaused where the daemon expected otherwise. */
    if (!segment.header->pause.changes)
        pauses_set(process, false, segment.start_ns);
    *created = memory_copy(&segment, sizeof(segment));
    return 0;
}

void segment_abandon(int fd)
{
    if (is_sealed(fd))
        TEMP_FAILURE_RETRY(pwrite(fd, &(uint64_t){true}, sizeof(uint64_t),
                                  offsetof(struct segment_header, abandoned)));
}

void segment_reader_condemn(struct segment_reader *segment)
{
    segment->damaged = true;
    recorder_note(segment->recorder, NULL,
                  "Process %d wrote over perfd's memory, so its calls are recorded only until "
                  "then; look for a stray write in the program",
                  segment->process->pid);
}

static void follow_rank(struct segment_reader *segment)
{
    int32_t world_size = segment->header->world_size;
    int32_t rank = segment->header->rank;

    if (segment->process->rank_is_from_mpi || world_size == 0)
        return;
    if (rank < 0 || rank >= world_size || world_size > WORLD_SIZE_MAX) {
        segment_reader_condemn(segment);
        return;
    }
    segment->process->rank_is_from_mpi = true;
    describe_rank(segment->process, rank, (uint32_t)world_size);
}

static void follow_pauses(struct segment_reader *segment)
{
    struct process *process = segment->process;
    const struct daemon_options *options = segment->recorder->options;
    const struct timebase *timebase = segment->timebase;
    struct pause *pause = &segment->header->pause;

    if ((options->agent.window_start_ns || options->agent.window_end_ns) &&
        !process->end_noticed_ns)
        pause_set(pause, PAUSE_BY_WINDOW, pauses_window_is_closed(options, timebase->ns),
                  clock_read_ticks(timebase->source));

    uint64_t changes = pause->changes;
    if (changes - segment->pause_changes > PAUSE_LOG_LENGTH / BURST_RING_PARTS)
        segment->recorder->has_bursts = true;
    if (changes - segment->pause_changes > PAUSE_LOG_LENGTH) {
        segment->pause_changes = changes - PAUSE_LOG_LENGTH;
        recorder_note(segment->recorder, NULL,
                      "Pauses came too fast to list them all, so some samples from within them "
                      "are counted; measured calls are not affected");
    }
    for (; segment->pause_changes != changes; segment->pause_changes++) {
        size_t index = segment->pause_changes % PAUSE_LOG_LENGTH;
        uint64_t entry = pause->log[index];
        uint64_t ticks = entry >> 1;
        uint64_t later_ticks = ticks - MIN(ticks, timebase->ticks);

        /* Its writer has counted it, and has yet to store it. */
        if (entry == segment->pause_log[index])
            break;
        segment->pause_log[index] = entry;
        pauses_set(process, entry & 1,
                   timebase_past_ns(timebase, ticks) +
                       MIN(timebase_duration_ns(timebase, later_ticks), NS_PER_S));
    }
    process->pauses.by_program = pause->state & PAUSE_BY_PROGRAM;
}

static void abandon(struct segment_reader *segment)
{
    if (!segment->is_guest)
        segment->header->abandoned = true;
}

static void add_slots(struct segment_reader *segment)
{
    uint32_t count = segment->header->slot_count;

    if (segment->header->magic != SEGMENT_MAGIC || count > segment->geometry.slots) {
        segment_reader_condemn(segment);
        return;
    }
    while (segment->slots.count < count) {
        struct slot_reader *slot = slot_reader_create(segment, (uint32_t)segment->slots.count);

        if (!slot) {
            abandon(segment);
            recorder_note(segment->recorder, NULL,
                          "The daemon ran out of address space, so the calls of some threads are "
                          "missing; raise `ulimit -v`");
            return;
        }
        if (segment->is_old && segment->injection)
            injected_take_baseline(slot);
        array_append(&segment->slots, slot);
    }
}

static uint64_t next_interval_ns(const struct segment_reader *segment, uint64_t fullest_words)
{
    uint64_t ring_words = segment->geometry.ring_words;
    uint64_t elapsed_ns = MIN(segment->timebase->ns - segment->drained_ns, RECORDER_GLANCE_NS);
    uint64_t interval_ns =
        RECORDER_GLANCE_NS * ring_words * sizeof(uint64_t) / AGENT_DEFAULT_RING_BYTES;

    if (!segment->recorder->options->agent.budget_ppm || interval_ns < EAGER_DRAIN_INTERVAL_NS)
        interval_ns = EAGER_DRAIN_INTERVAL_NS;
    if (interval_ns >= RECORDER_GLANCE_NS && fullest_words < ring_words / QUIET_RING_PARTS)
        return NS_PER_S;
    if (fullest_words) {
        double filling_ns = (double)elapsed_ns * (double)ring_words / (double)fullest_words;

        interval_ns = (uint64_t)MIN((double)interval_ns, filling_ns / RING_FILL_PARTS);
    }
    return MAX(interval_ns, DRAIN_INTERVAL_MIN_NS);
}

bool segment_reader_is_pressing(const struct segment_reader *segment)
{
    if (segment->damaged)
        return false;
    if (segment->header->slot_count != segment->slots.count ||
        segment->header->pause.changes - segment->pause_changes > PAUSE_LOG_LENGTH / 4)
        return true;
    array_for_each(item, &segment->slots) {
        const struct slot_reader *slot = *item;

        if (ring_readable(&slot->ring) >= segment->geometry.ring_words / QUIET_RING_PARTS ||
            slot->shared->node_count != slot->nodes.count)
            return true;
    }
    return false;
}

uint64_t segment_reader_drain(struct segment_reader *segment)
{
    uint64_t fullest_words = 0;

    if (!segment->damaged)
        add_slots(segment);
    if (!segment->damaged)
        follow_rank(segment);
    if (!segment->damaged)
        follow_pauses(segment);
    if (segment->header->launches_late)
        history_keep(segment->process, segment->has_own_pids, segment->timebase->ns);
    array_for_each(slot, &segment->slots) {
        uint64_t words = slot_reader_drain(*slot);

        fullest_words = MAX(fullest_words, words);
    }

    heap_find_places(segment);

    /* At each drain, since the stray writes may go on. */
    if (segment->damaged)
        abandon(segment);
    if (segment->is_old)
        injected_hold(segment);
    else if (fullest_words >= segment->geometry.ring_words / BURST_RING_PARTS)
        segment->recorder->has_bursts = true;
    segment->is_old = false;

    uint64_t interval_ns = next_interval_ns(segment, fullest_words);
    segment->drained_ns = segment->timebase->ns;
    return interval_ns;
}

static void read_header_totals(struct segment_reader *segment)
{
    uint64_t lost = segment->header->lost_records;

    if (!segment->damaged)
        names_read_totals(segment);
    if (segment->damaged || lost == segment->lost_records)
        return;
    if (!segment_count_is_sane(segment, lost, segment->lost_records)) {
        segment_reader_condemn(segment);
        return;
    }
    timeline_count(&(struct parcel_share){tasks_shared_thread(segment->process)->row,
                                          segment_source_row(segment),
                                          lost - segment->lost_records},
                   false);
    segment->lost_records = lost;
    recorder_note(segment->recorder, NULL,
                  "Some messages, counter values or marks are missing from the totals too: they "
                  "came from a signal handler that interrupted the agent, or from a thread past "
                  "the cap on threads");
}

void segment_reader_snapshot(struct segment_reader *segment)
{
    claim(segment);
    if (!segment->is_old)
        injected_hold(segment);
    array_for_each(slot, &segment->slots)
        slot_reader_snapshot(*slot);
    spans_read(segment, 0);
    timers_read(segment, 0);
    heap_read(segment);
    read_header_totals(segment);
}

void segment_reader_destroy(struct segment_reader *segment, uint64_t end_ns)
{
    injected_release(segment);
    segment_reader_drain(segment);
    heap_finish(segment, end_ns);
    array_for_each(slot, &segment->slots)
        slot_reader_destroy(*slot, end_ns);
    spans_read(segment, end_ns);
    timers_read(segment, end_ns);
    read_header_totals(segment);
    gpu_end_program(segment->process);
    munmap(segment->header, segment_head_bytes(&segment->geometry));
    close(segment->fd);
    array_finish(&segment->slots);
    array_finish(&segment->names);
    array_finish(&segment->spans);
    array_finish(&segment->timers);
    array_finish(&segment->timer_sums);
    free(segment);
}

struct thread *segment_reader_find_thread(const struct segment_reader *segment, uint64_t own_tid)
{
    array_for_each(entry, &segment->process->threads) {
        struct thread *thread = *entry;
        pid_t tid = thread == segment->process->main_thread ? segment->own_pid
                    : segment->has_own_pids                 ? thread->own_tid
                                                            : thread->tid;

        if ((uint64_t)tid == own_tid)
            return thread;
    }
    return NULL;
}
