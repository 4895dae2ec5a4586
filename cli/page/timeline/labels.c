/* Keeps the labels within their share of the page. */
#include "cli/page/timeline/labels.h"

#include <string.h>

#include "cli/render/words.h"

#define LABELS_BYTES_MAX 500000
#define NAME_WIDTH 120
/* Combining characters have no width. */
#define NAME_BYTES_MAX 480
#define LABEL_OVERHEAD_BYTES 12
#define ESCAPE_BYTES 6

char *labels_shorten(const char *text)
{
    char *shown = words_shorten(text, NAME_WIDTH);

    if (strlen(shown) > NAME_BYTES_MAX) {
        shown[NAME_BYTES_MAX] = '\0';

        char *valid = text_escape(shown, TEXT_UTF8);
        free(shown);
        return valid;
    }
    return shown;
}

/* At most, in JSON. */
static size_t spelled_size(const char *text)
{
    char *shown = labels_shorten(text ?: "");
    size_t size = 0;

    for (const char *next = shown; *next; next++)
        size += *next & 0x80 || strchr("<>&\"\\", *next) ? ESCAPE_BYTES : 1;
    free(shown);
    return size;
}

uint32_t labels_find(struct labels *labels, struct label label)
{
    static const char other[] = "(other)";
    /* An address leaves its top byte free, and a key of 16 bytes needs no allocation. */
    const uint64_t key[] = {(uintptr_t)label.text ^ (uint64_t)label.kind << 56,
                            (uintptr_t)label.note};
    uint64_t number = map_get(&labels->indexes, key, sizeof(key)).number;

    if (number)
        return (uint32_t)number - 1;
    if (labels->size_bytes > LABELS_BYTES_MAX && label.text != other) {
        labels->is_full = true;
        return labels_find(labels, (struct label){label.kind, other, NULL});
    }
    labels->size_bytes +=
        LABEL_OVERHEAD_BYTES + spelled_size(label.text) + spelled_size(label.note);
    array_append(&labels->all, label);
    map_put(&labels->indexes, key, sizeof(key))->number = labels->all.count;
    return (uint32_t)labels->all.count - 1;
}

void labels_finish(struct labels *labels)
{
    array_finish(&labels->all);
    map_finish(&labels->indexes);
}
