/* A place where frames are stored. Only the outbox's thread writes to a sink. */
#pragma once

#include <stdbool.h>

#include "shared/store/frame.h"
#include "shared/util/error.h"

struct sink_frame {
    const struct frame_header *header;
    const uint8_t *bytes;
    size_t size;
    bool urgent; /* It may use the room that the sink has set aside for the end. */
};

struct sink {
    const struct sink_type *type;
};

struct sink_type {
    /* Stores all of the frame or none. It may have something to tell the user in either case. */
    int (*write)(struct sink *sink, const struct sink_frame *frame, struct error *trouble);
    /* May be null. Any thread may ask, and it must not wait. A write is not refused for it. */
    bool (*has_room)(struct sink *sink, enum frame_kind kind);
    void (*close)(struct sink *sink);
};
