/* The input is a program that writes to a small, valid segment, and has the daemon read it. */
#include <event2/event.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/snapshots.h"
#include "daemon/sources/agent/segment.h"

#define SLOTS 2
#define NAMES 16
#define NODES 16
#define SUMS 8
#define TEXT_BYTES 64

enum operation {
    WRITE_HEAD,
    WRITE_SLOT,
    WRITE_WIDE,
    ADD_MOVE,
    ADD_RECORD,
    DRAIN,
    SNAPSHOT,
    OPERATION_COUNT,
};

struct step {
    uint8_t operation;
    uint8_t slot;
    uint16_t place;
    uint32_t value;
};

static struct segment_geometry geometry = {
    .names = NAMES,
    .text_bytes = TEXT_BYTES,
    .slots = SLOTS,
    .nodes = NODES,
    .sums = SUMS,
    .ring_words = AGENT_RING_BYTES_MIN / sizeof(uint64_t),
};

/* Whatever the segment holds, each frame must be one that the schema reads. */
static int check_frame(UNUSED struct sink *sink, const struct sink_frame *frame,
                       UNUSED struct error *trouble)
{
    static uint8_t message[FRAME_MESSAGE_MAX];
    static struct frame_codec *codec;

    codec = codec ? codec : frame_codec_create();
    if (frame_decode_payload(codec, frame->header, frame->bytes + FRAME_HEADER_SIZE, message) < 0)
        abort();

    Perfd__V1__Recording *recording =
        perfd__v1__recording__unpack(NULL, frame->header->message_size, message);
    if (!recording)
        abort();
    perfd__v1__recording__free_unpacked(recording, NULL);
    return 0;
}

static void keep_sink(UNUSED struct sink *sink)
{
}

static struct segment_slot *slot_at(struct segment_header *header, uint32_t index)
{
    return (struct segment_slot *)((char *)header + segment_slot_offset(&geometry, index % SLOTS));
}

static void fill_segment(struct segment_header *header)
{
    *header = (struct segment_header){
        .magic = SEGMENT_MAGIC,
        .version = SEGMENT_VERSION,
        .tick_source = TICKS_FROM_MONOTONIC,
        .geometry = geometry,
        .pid = getpid(),
        .start_ticks = clock_now_ns(),
        .name_count = NAMES,
        .slot_count = SLOTS,
        .span_count = 1,
    };
    *segment_spans(header, &geometry) = (struct tally_span){
        .pathless = {.name = NAME_FIRST_FREE + 1, .calls = 1}, .stopped_ticks = 1, .tid = getpid()};
    memcpy((char *)header + segment_text_offset(&geometry), "name\0unit", sizeof("name\0unit"));
    for (uint32_t id = NAME_FIRST_FREE; id < NAMES; id++)
        segment_names(header)[id] = (struct segment_name){
            .kind = NAME_FUNCTION + (id - NAME_FIRST_FREE) % (NAME_NOTE - NAME_SPECIAL),
            .text_size = sizeof("name\0unit"),
        };
    for (uint32_t index = 0; index < SLOTS; index++) {
        struct segment_slot *slot = slot_at(header, index);

        *slot = (struct segment_slot){SLOT_ACTIVE, getpid() + (pid_t)index, .node_count = NODES,
                                      .sum_count = SUMS, .stopped_spans = 1};
        for (uint32_t node = 1; node < NODES; node++)
            slot_nodes(slot)[node] = (struct tally_node){node / 2, NAME_FIRST_FREE + node % 3,
                                                         .calls = node, .total_ticks = node};
        for (uint32_t sum = 0; sum < SUMS; sum++)
            slot_sums(slot, &geometry)[sum] =
                (struct tally_sum){sum % SUM_KIND_COUNT, sum, NAME_FIRST_FREE + 3, .count = 1};
    }
}

static void add_word(struct segment_slot *slot, uint64_t word)
{
    slot_ring_words(slot, &geometry)[slot->ring.head % geometry.ring_words] = word;
    slot->ring.head++;
}

static void write_to(struct segment_header *header, const struct step *step)
{
    struct segment_slot *slot = slot_at(header, step->slot);
    size_t head_words =
        (segment_spans_offset(&geometry) + sizeof(struct tally_span)) / sizeof(uint32_t);
    size_t slot_words = slot_bytes(&geometry) / sizeof(uint32_t);
    uint64_t ticks = header->start_ticks;

    switch (step->operation % OPERATION_COUNT) {
    case WRITE_HEAD:
        ((uint32_t *)header)[step->place % head_words] = step->value;
        break;
    case WRITE_SLOT:
        ((uint32_t *)slot)[step->place % slot_words] = step->value;
        break;
    case WRITE_WIDE:
        ((int64_t *)slot)[step->place % slot_words / 2] = (int32_t)step->value;
        break;
    case ADD_MOVE:
        add_word(slot,
                 ring_word((enum ring_type)(step->value & 3), step->place % (NODES + 1), ticks));
        break;
    default:
        add_word(slot, ring_long_word((enum ring_kind)(step->place % (RING_KIND_COUNT + 1)),
                                      step->place >> 13, ticks));
        for (int word = 0; word < step->place >> 13; word++)
            add_word(slot, step->value >> 4 * word & 15);
    }
}

static void run(struct recorder *recorder, struct segment_header *header, const uint8_t *data,
                size_t size)
{
    struct snapshots snapshots;
    struct step step;

    snapshots_init(&snapshots, recorder);
    for (; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
        memcpy(&step, data, sizeof(step));
        if (step.operation % OPERATION_COUNT < DRAIN) {
            write_to(header, &step);
            continue;
        }
        recorder_take_horizon(recorder);
        recorder_drain(recorder);
        if (step.operation % OPERATION_COUNT == SNAPSHOT)
            snapshots_write_now(&snapshots, false);
    }
    recorder_take_horizon(recorder);
    recorder_drain(recorder);
    tasks_remove_process(recorder->processes.items[0]);
    snapshots_write_last(&snapshots);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sink_type checker = {.write = check_frame, .close = keep_sink};
    struct daemon_options options = {
        .job_key = "fuzz",
        .start_ns = clock_now_ns(),
        .sources = 1U << SOURCE_REGIONS | 1U << SOURCE_MPI,
        .timeline = true,
        .max_bytes = GIB,
        .max_depth = 3,
    };

    geometry.page_bytes = (uint32_t)getpagesize();

    size_t bytes = segment_slot_offset(&geometry, SLOTS);
    int fd = memfd_create("fuzz", MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)bytes) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0)
        abort();

    struct segment_header *header = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct event_base *events = event_base_new();
    struct sink sink = {&checker};
    struct recorder *recorder = recorder_create(&options, events, &sink);
    fill_segment(header);
    tasks_add_process(recorder, getpid(), NULL, options.start_ns)->followed = true;
    array_append(&recorder->handovers, ((struct handover){getpid(), fd, 0, options.start_ns}));
    run(recorder, header, data, size);

    recorder_destroy(recorder);
    event_base_free(events);
    munmap(header, bytes);
    return 0;
}
