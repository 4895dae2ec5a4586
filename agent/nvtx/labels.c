/* Turns the texts of NVTX ranges into region names. */
#include "agent/nvtx/labels.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "agent/include/perfd.h"
#include "agent/module.h"
#include "shared/util/hash.h"
#include "shared/util/macros.h"

/* Names that differ only in their numbers have one shape: "step #". */
#define NAMES_PER_SHAPE_MAX 128
/* A quarter of a process's names, so that its functions and kernels still get theirs. */
#define NAMES_MAX 16384
#define ENTRIES (4 * NAMES_MAX)

struct entry {
    _Atomic uint64_t hash;
    _Atomic uint32_t name;   /* 0 until the text has a name of its own. */
    _Atomic uint32_t shaped; /* How many texts of this shape have been seen, up to the cap. */
};

/* A name adds at most two entries, for itself and its shape. So half of them stay unused. */
static struct entry entries[ENTRIES];
static _Atomic uint32_t entry_count;

/* Returns null if the text is new, and is not or cannot be added. */
static struct entry *find_entry(const char *text, size_t length, bool adds)
{
    uint64_t hash = hash_bytes(text, length) | 1;

    for (uint64_t probe = hash >> 1;; probe++) {
        struct entry *entry = &entries[probe % ENTRIES];
        uint64_t found = entry->hash;

        if (!found && (!adds || entry_count >= 2 * NAMES_MAX))
            return NULL;
        if (!found && atomic_compare_exchange_strong(&entry->hash, &found, hash)) {
            entry_count++;
            return entry;
        }
        if (found == hash)
            return entry;
    }
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static size_t make_shape(char *shape, const char *text)
{
    size_t length = 0;

    for (; *text; text++) {
        if (!is_digit(*text))
            shape[length++] = *text;
        else if (!is_digit(text[1]))
            shape[length++] = '#';
    }
    shape[length] = '\0';
    return length;
}

static uint32_t give_name(const char *text, size_t length)
{
    static _Atomic uint32_t name_count;
    struct entry *entry = find_entry(text, length, name_count < NAMES_MAX);

    if (entry && entry->name)
        return entry->name;
    if (!entry || name_count >= NAMES_MAX) {
        perfd_module_note("regions", "NVTX ranges have more than 16,384 names, and the later ones "
                                     "count as '(other ranges)'; use fewer names.");
        return perfd_region_id("(other ranges)");
    }
    name_count++;
    entry->name = perfd_region_id(text);
    return entry->name;
}

static uint32_t name_new_text(const char *text, size_t length)
{
    char shape[LABEL_SIZE_MAX];
    size_t shape_length = make_shape(shape, text);
    struct entry *entry = strcmp(shape, text) != 0 ? find_entry(shape, shape_length, true) : NULL;

    if (!entry || (entry->shaped < NAMES_PER_SHAPE_MAX && ++entry->shaped))
        return give_name(text, length);
    if (!entry->name)
        perfd_module_note("regions", "More than 128 NVTX ranges differ only in a number, and the "
                                     "later ones share a name, with '#' in its place.");
    return give_name(shape, shape_length);
}

/* PyTorch's emit_nvtx() follows an operator's name with numbers that change at every call. */
static size_t measure_label(const char *text)
{
    static const char *const tails[] = {", seq = ", ", op_id = "};

    for (const char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ',')) {
        for (size_t i = 0; i < LENGTH(tails); i++) {
            if (strncmp(comma, tails[i], strlen(tails[i])) == 0)
                return (size_t)(comma - text);
        }
    }
    return strlen(text);
}

size_t labels_join(char *buffer, const char *domain, const char *text, size_t length)
{
    size_t used = domain ? strnlen(domain, LABEL_SIZE_MAX / 2) : 0;

    if (domain) {
        memcpy(buffer, domain, used);
        buffer[used++] = ':';
    }
    length = MIN(length, LABEL_SIZE_MAX - 1 - used);
    memcpy(buffer + used, text, length);
    buffer[used + length] = '\0';
    return used + length;
}

uint32_t labels_name(const char *domain, const char *text)
{
    char buffer[LABEL_SIZE_MAX];

    text = text && *text ? text : "(unnamed)";

    size_t length = measure_label(text);
    if (domain || text[length] || length >= LABEL_SIZE_MAX) {
        length = labels_join(buffer, domain, text, length);
        text = buffer;
    }

    const struct entry *entry = find_entry(text, length, false);
    return entry && entry->name ? entry->name : name_new_text(text, length);
}

const char *labels_narrow(char *buffer, const wchar_t *text)
{
    static const uint8_t first_bytes[] = {0, 0xc0, 0xe0, 0xf0};
    size_t used = 0;

    if (!text)
        return NULL;
    for (; *text && used + LENGTH(first_bytes) < LABEL_SIZE_MAX; text++) {
        uint32_t code = (uint32_t)*text <= 0x10ffff ? (uint32_t)*text : 0xfffd;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

        buffer[used++] = (char)(first_bytes[more] | code >> 6 * more);
        while (more-- > 0)
            buffer[used++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    buffer[used] = '\0';
    return buffer;
}
