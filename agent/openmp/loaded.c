/* Lists the loaded objects. */
#include "agent/openmp/loaded.h"

#include <stddef.h>

#include "shared/util/macros.h"

#define OBJECTS_MAX 8192

struct inspection {
    void (*work)(const struct loaded *loaded, void *context);
    void *context;
};

static int add_object(struct dl_phdr_info *info, size_t size UNUSED, void *data)
{
    struct loaded *loaded = data;

    loaded->objects[loaded->count++] = dynamic_read(info);
    return loaded->count == OBJECTS_MAX;
}

/* The lock is held around this callback, and may be taken again. It also guards the list here. */
static int inspect(struct dl_phdr_info *info UNUSED, size_t size UNUSED, void *data)
{
    static struct dynamic objects[OBJECTS_MAX];
    const struct inspection *inspection = data;
    struct loaded loaded = {objects, 0};

    dl_iterate_phdr(add_object, &loaded);
    inspection->work(&loaded, inspection->context);
    return 1;
}

void loaded_inspect(void (*work)(const struct loaded *loaded, void *context), void *context)
{
    dl_iterate_phdr(inspect, &(struct inspection){work, context});
}

const struct dynamic *loaded_at(const struct loaded *loaded, uintptr_t address)
{
    for (size_t i = 0; i < loaded->count; i++) {
        if (extent_holds(loaded->objects[i].extent, address))
            return &loaded->objects[i];
    }
    return NULL;
}
