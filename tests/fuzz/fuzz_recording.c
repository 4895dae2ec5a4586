/*
 * Any recording loads or is refused, and every view of it is plain text.
 *
 * An input is a struct request and then pieces, each ended by SEPARATOR. A piece's first byte says
 * how to frame the rest, so that mutations get past the checksums to the loader.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/hash.h"
#include "tests/unit/draft.h"
#include "tests/unit/small_recording.h"

#define SEPARATOR "\xfe\xfd\xfc\xfb"
#define INTERVALS 5

struct request {
    uint8_t view;
    uint8_t format;
    uint16_t options;
    uint8_t order;
    uint8_t width;
};

enum piece_bits {
    PIECE_KIND = 3, /* A frame_kind, or 0 for bytes with no frame around them. */
    PIECE_FLAGS_SHIFT = 2,
    PIECE_AFTER_HOLE = 1 << 4,
    PIECE_SECOND_FILE = 1 << 5,
};

static char *folder;
static char *paths[2];
static size_t view_count;

static void remove_folder(void)
{
    for (size_t i = 0; i < LENGTH(paths); i++)
        remove(paths[i]);
    remove(folder);
}

static void add_piece(struct draft *seed, uint8_t kind, uint8_t bits, const void *data, size_t size)
{
    array_append(&seed->bytes, kind | (FRAME_FIRST | FRAME_LAST) << PIECE_FLAGS_SHIFT | bits);
    draft_add_bytes(seed, data, size);
    draft_add_bytes(seed, SEPARATOR, strlen(SEPARATOR));
}

/* For each view: the plain query, one with every split, and one with a second file of raw bytes. */
static void write_seeds(const char *corpus)
{
    const uint16_t options[] = {0, SPLIT_AND_SELECT & ~SELECT_REGION, SELECT_REGION | BY_HOST};
    size_t size = 0;
    uint8_t *message = small_recording_read(&size);
    struct draft framed = {0};

    draft_add_frame(&framed, FRAME_CHECKPOINT, FRAME_FIRST | FRAME_LAST, message, size);
    for (size_t i = 0; i < view_count * LENGTH(options); i++) {
        size_t variant = i / view_count;
        struct request request = {i % view_count, i + variant, options[variant], i, 80};
        char *path = text_format("%s/generated-%zu", corpus, i);
        struct draft seed = {0};

        draft_add_bytes(&seed, &request, sizeof(request));
        add_piece(&seed, FRAME_CHECKPOINT, 0, message, size);
        if (variant == 1)
            add_piece(&seed, FRAME_TIMELINE, 0, message, size);
        if (variant == 2)
            add_piece(&seed, 0, PIECE_SECOND_FILE, framed.bytes.items, framed.bytes.count);
        draft_save(&seed, seed.bytes.count, path);
        array_finish(&seed.bytes);
        free(path);
    }
    array_finish(&framed.bytes);
    free(message);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer gives the signature. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *parent = getenv("TMPDIR");
    const char *corpus = (*argv)[*argc - 1];
    struct stat status;

    folder = text_format("%s/perfd-fuzz.XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < LENGTH(paths); i++)
        paths[i] = text_format("%s/a.%zu" STORE_FILE_SUFFIX, folder, i);
    atexit(remove_folder);
    while (views[view_count])
        view_count++;
    if (stat(corpus, &status) == 0 && S_ISDIR(status.st_mode))
        write_seeds(corpus);
    return 0;
}

static uint64_t pick(uint64_t *seed, uint64_t bound)
{
    *seed = hash_mix(*seed, bound) + 1;
    return *seed % bound;
}

/* Ids and kinds are small, times are in the thousands, and sums overflow at the top. */
static uint64_t pick_number(uint64_t *seed)
{
    const uint64_t numbers[] = {pick(seed, 8),
                                pick(seed, 8),
                                pick(seed, 10000),
                                INT32_MAX,
                                UINT64_MAX - pick(seed, 3),
                                UINT64_C(0x7ff) << 52};

    return numbers[pick(seed, LENGTH(numbers))];
}

/* Changes one number somewhere inside a message, if the walk to it ends at one. */
static void change_number(ProtobufCMessage *message, uint64_t *seed)
{
    const ProtobufCFieldDescriptor *field =
        &message->descriptor->fields[pick(seed, message->descriptor->n_fields)];
    bool wide = field->type == PROTOBUF_C_TYPE_UINT64 || field->type == PROTOBUF_C_TYPE_SINT64 ||
                field->type == PROTOBUF_C_TYPE_DOUBLE || field->type == PROTOBUF_C_TYPE_MESSAGE;
    size_t size = wide ? sizeof(uint64_t) : sizeof(uint32_t);
    char *value = (char *)message + field->offset;
    uint64_t number = pick_number(seed);

    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t count = *(size_t *)((char *)message + field->quantifier_offset);

        if (count == 0)
            return;
        value = *(char **)value + size * pick(seed, count);
    }
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        change_number(*(ProtobufCMessage **)value, seed);
    else if (field->type != PROTOBUF_C_TYPE_STRING)
        memcpy(value, &number, size);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);

/* Most changes of bytes leave no message, so every other mutation changes a piece's numbers. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned first_seed)
{
    uint64_t seed = first_seed;
    uint8_t *end = data + size;
    uint8_t *start = data + MIN(size, sizeof(struct request) + 1);
    uint8_t *stop = memmem(start, end - start, SEPARATOR, strlen(SEPARATOR));

    if (stop && stop + strlen(SEPARATOR) < end && pick(&seed, 2)) {
        start = stop + strlen(SEPARATOR) + 1;
        stop = memmem(start, end - start, SEPARATOR, strlen(SEPARATOR));
    }

    Perfd__V1__Recording *message =
        stop && pick(&seed, 2) ? perfd__v1__recording__unpack(NULL, stop - start, start) : NULL;
    if (!message)
        return LLVMFuzzerMutate(data, size, size_max);
    for (uint64_t count = 1 + pick(&seed, 8); count > 0; count--)
        change_number(&message->base, &seed);

    size_t packed_size = perfd__v1__recording__get_packed_size(message);
    size_t new_size = size - (stop - start) + packed_size;
    if (new_size <= size_max) {
        memmove(start + packed_size, stop, end - stop);
        perfd__v1__recording__pack(message, start);
        size = new_size;
    }
    perfd__v1__recording__free_unpacked(message, NULL);
    return size;
}

static void write_files(const uint8_t *data, const uint8_t *end)
{
    struct draft files[LENGTH(paths)] = {0};

    while (data < end) {
        uint8_t bits = *data++;
        const uint8_t *next = memmem(data, end - data, SEPARATOR, strlen(SEPARATOR));
        size_t size = (next ? next : end) - data;
        struct draft *file = &files[(bits & PIECE_SECOND_FILE) != 0];

        file->sequence += (bits & PIECE_AFTER_HOLE) != 0;
        if (bits & PIECE_KIND)
            draft_add_frame(file, bits & PIECE_KIND, bits >> PIECE_FLAGS_SHIFT & 3, data, size);
        else
            draft_add_bytes(file, data, size);
        data = next ? next + strlen(SEPARATOR) : end;
    }
    for (size_t i = 0; i < LENGTH(files); i++) {
        remove(paths[i]);
        if (i == 0 || files[i].bytes.count > 0)
            draft_save(&files[i], files[i].bytes.count, paths[i]);
        array_finish(&files[i].bytes);
    }
}

static void run_view(const struct request *request, struct profile *profile)
{
    static const char *const sorts[] = {NULL, NULL, NULL, "name", "path", "calls", "ranks"};
    const struct format *const drawn[] = {&text_output, &csv_output, &json_output};
    const struct view *view = views[request->view % view_count];
    struct query query = {
        .options = (request->options | GROUP_NAMES) & view->options,
        .region = "s*",
        .window = {profile->wall_ns / 10, UINT64_MAX, 0},
        .sort = sorts[request->order % LENGTH(sorts)],
        .limit = request->order >> 5,
    };
    struct document document = {0};
    struct error error;

    if (query.options & BY_TIME)
        query.window.interval_ns = profile->wall_ns / INTERVALS + 1;
    *array_push(&query.ranks) = (struct rank_range){0, 2};
    *array_push(&query.groups) = (struct name_group){text_copy("group"), "*i*"};
    if (view_run(view, profile, &query, &document, &error) == 0)
        check_rendering(&document, drawn[request->format % LENGTH(drawn)], request->width);
    document_finish(&document);
    query_finish(&query);
}

static void run_brief(const struct profile *profile)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    brief_print(profile, folder, NULL, stream);
    fclose(stream);
    assert(text_after(text, "perfd: ") && !strchr(text, '\x1b'));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *profile = NULL;
    struct request request;
    struct error error;

    if (size < sizeof(request))
        return 0;
    memcpy(&request, data, sizeof(request));
    write_files(data + sizeof(request), data + size);
    if (profile_load(folder, &profile, &error) < 0)
        return 0;
    if (request.view % view_count == 0)
        run_brief(profile);
    run_view(&request, profile);
    profile_destroy(profile);
    return 0;
}
