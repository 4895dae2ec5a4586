/* Reads one file of a recording, which may be cut, damaged or still growing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/perfd.pb-c.h"
#include "shared/store/frame.h"
#include "shared/util/error.h"

/* Opening a file checks all its frames if they unpack to at most this. Else only those read are. */
#define STORE_VERIFY_SIZE_MAX (32 * MIB)

/* What the reader has found so far. */
struct store_health {
    uint64_t size_bytes;
    uint64_t whole_frames;
    uint64_t lost_frames;   /* Holes in the sequence, and frames that failed their checksum. */
    uint64_t skipped_bytes; /* Bytes that belong to no frame. */
    bool cut;               /* It ends inside a frame, an update or a checkpoint. */
    bool totals_damaged;    /* Something was lost after the last whole checkpoint. */
};

struct store_frame {
    const struct frame_header *header;
    const Perfd__V1__Recording *message; /* Valid during the call. */
    bool after_loss;                     /* A frame was lost since the one passed on before. */
};

typedef void store_visitor(void *context, const struct store_frame *frame);

struct store_reader;

/* Finds the file's frames as of now. Returns -EPROTONOSUPPORT for a file of a newer format. */
int store_reader_open(const char *path, struct store_reader **reader, struct error *error);
void store_reader_close(struct store_reader *reader);

/* Visits the last whole checkpoint, and every whole frame of totals after it. */
void store_read_totals(struct store_reader *reader, store_visitor *visit, void *context);

/* Visits every whole frame of the timeline. */
void store_read_timeline(struct store_reader *reader, store_visitor *visit, void *context);

typedef void store_lister(void *context, const struct frame_header *header, uint64_t offset);

/* Tells where each frame of a file's timeline lies. The caller reads and checks them. */
void store_list_timeline(const char *path, store_lister *list, void *context);

/* The same for every whole frame. Those from the number `checked_from` on are unpacked to tell. */
int store_list_frames(int fd, const char *name, uint64_t checked_from, store_lister *list,
                      void *context, struct error *error);

/* How far a growing file has been read. All zeros is its start. */
struct store_cursor {
    uint64_t offset;
    uint64_t sequence;
    uint64_t inode;
    uint64_t changed_ns;
    struct store_health health;
};

/*
 * Visits the updates and checkpoints that have become whole since the last call, and reads nothing
 * before them. The first call starts at the last checkpoint that leaves `history_ns` to be visited.
 * Returns -ESTALE if another file has taken the place of the cursor's.
 */
int store_follow(const char *path, struct store_cursor *cursor, uint64_t history_ns,
                 store_visitor *visit, void *context, struct error *error);

struct store_health store_reader_health(const struct store_reader *reader);
