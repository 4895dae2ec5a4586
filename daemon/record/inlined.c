/* Addresses share the inner ends of their chains, which in C++ are most of them. */
#include "daemon/record/inlined.h"

#include <string.h>

#include "shared/util/hash.h"

/* About what a site takes beside its texts. */
#define SITE_MEMORY 256

struct key {
    uint64_t hash; /* Of the module, the function and the file. */
    uint32_t line;
    uint32_t inner;
};

void inlined_sites_finish(struct inlined_sites *sites)
{
    map_finish(&sites->ids);
}

static uint32_t add_frame(struct inlined_sites *sites, struct ledger *ledger, uint32_t module,
                          const struct inlined_frame *frame, uint32_t inner)
{
    const char *file = frame->file ?: "";
    uint64_t hash = hash_mix(hash_bytes(frame->function, strlen(frame->function)), module);
    struct key key = {hash_mix(hash, hash_bytes(file, strlen(file))), frame->line, inner};
    uint32_t id = (uint32_t)map_get(&sites->ids, &key, sizeof(key)).number;

    if (id)
        return id;
    if (sites->memory >= INLINED_MEMORY_MAX) {
        sites->overflowed = true;
        return 0;
    }

    Perfd__V1__Site *site = ledger_add(ledger, LEDGER_SITES);
    ledger_set_text(site, &site->name, frame->function);
    ledger_set_text(site, &site->file, file);
    site->module = module;
    site->line = frame->line;
    site->inlined = inner;
    site->of_library = frame->is_of_library;
    sites->memory += SITE_MEMORY + strlen(site->name) + strlen(site->file);
    map_put(&sites->ids, &key, sizeof(key))->number = site->id;
    return site->id;
}

uint32_t inlined_sites_add(struct inlined_sites *sites, struct ledger *ledger, uint32_t module,
                           const inlined_frame_list *frames)
{
    uint32_t id = 0;

    for (size_t index = frames->count; index-- > 0;) {
        id = add_frame(sites, ledger, module, &frames->items[index], id);
        if (!id)
            break;
    }
    return id;
}
