/* Keeps each string once, up to a cap. */
#include "cli/profile/text_pool.h"

#include <string.h>

#include "shared/util/text.h"

const char *text_pool_keep(struct text_pool *pool, const char *text)
{
    static const char empty[] = "";
    size_t size = strlen(text);

    if (size == 0)
        return empty;

    char *kept = map_get(&pool->texts, text, size).pointer;
    if (kept)
        return kept;
    if (pool->size_bytes + size > TEXT_POOL_BYTES_MAX) {
        pool->overflowed = true;
        return empty;
    }
    kept = text_escape(text, TEXT_UTF8);
    pool->size_bytes += strlen(kept);
    map_put(&pool->texts, text, size)->pointer = kept;
    return kept;
}

void text_pool_finish(struct text_pool *pool)
{
    map_for_each(entry, &pool->texts)
        free(entry->value.pointer);
    map_finish(&pool->texts);
}
