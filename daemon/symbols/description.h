/* What is known about an address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"

/* A function that was inlined, and the place in it: the address's, or the next one's call. */
struct inlined_frame {
    char *function;
    char *file; /* Null if unknown. */
    uint32_t line;
    bool is_of_library;
};

typedef ARRAY(struct inlined_frame) inlined_frame_list;

/* It owns its strings, which are null if unknown. All zeros is an empty one. */
struct description {
    char *function;
    uint64_t function_offset;
    char *file;
    uint32_t line;
    inlined_frame_list inlined; /* From the outermost. */
};

static inline void description_finish(struct description *description)
{
    array_for_each(frame, &description->inlined) {
        free(frame->function);
        free(frame->file);
    }
    array_finish(&description->inlined);
    free(description->function);
    free(description->file);
}
