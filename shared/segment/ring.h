/*
 * A thread's timeline: a ring of words with one writer and one reader.
 *
 * A record's first word is ticks << 18 | subject << 2 | type. The subject of an enter, leave or
 * restate is a node of the tally. That of a long record is its kind << 8 | the words that follow.
 * The 46 bits of ticks last for hours, and the reader takes the rest from its own clock.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "shared/util/macros.h"

#define RING_TICKS_SHIFT 18
#define RING_TICKS_PERIOD (INT64_C(1) << (64 - RING_TICKS_SHIFT))
#define RING_SUBJECT_MAX 0xffff
#define RING_PAYLOAD_MAX 128
#define RING_PREFETCH_WORDS 128

enum ring_type {
    RING_LEAVE = 0,
    RING_ENTER = 1,
    RING_LONG = 2,
    RING_RESTATE = 3, /* The thread is in this node, which the last record would not tell. */
};

enum ring_kind {
    RING_GAP,    /* The ring is full from here on. */
    RING_RESUME, /* The gap ends: ring.lost, and the node that the thread is in. */
    /*
     * From here to RING_WINDOW: the values of perfd.v1.EventChunk.Record, with a name for a site, a
     * node for a path, and ticks for a time. Pairs of 32-bit values share a word.
     */
    RING_SEND,
    RING_RECEIVE,
    RING_COLLECTIVE,
    RING_COUNTER_SET,
    RING_COUNTER_ADD,
    RING_POST,
    RING_DONE,
    RING_NUMBER,
    RING_PROBE,
    RING_NEIGHBOUR,
    RING_POLLS,
    RING_COMMUNICATOR,
    RING_WINDOW,
    RING_MARK,    /* The node, then the text, padded with null bytes. */
    RING_GPU,     /* A struct gpu_record. Its own time means nothing. */
    RING_CALLERS, /* Return addresses, innermost first, from inside a call of the GPU's API. */
    RING_KIND_COUNT,
};

/* Head and tail count words for ever. They lie 128 bytes apart: lines come in pairs. */
struct ring {
    _Alignas(128) _Atomic uint64_t head;
    _Atomic uint64_t lost; /* Events that found no room. */
    _Alignas(128) _Atomic uint64_t tail;
};

static inline uint64_t ring_word(enum ring_type type, uint32_t subject, uint64_t ticks)
{
    return ticks << RING_TICKS_SHIFT | subject << 2 | type;
}

static inline uint64_t ring_long_word(enum ring_kind kind, uint32_t payload_words, uint64_t ticks)
{
    return ring_word(RING_LONG, (uint32_t)kind << 8 | payload_words, ticks);
}

static inline uint64_t ring_pair(uint32_t first, uint32_t second)
{
    return first | (uint64_t)second << 32;
}

static inline enum ring_type ring_word_type(uint64_t word)
{
    return (enum ring_type)(word & 3);
}

static inline uint32_t ring_word_subject(uint64_t word)
{
    return word >> 2 & RING_SUBJECT_MAX;
}

static inline enum ring_kind ring_word_kind(uint64_t word)
{
    return (enum ring_kind)(ring_word_subject(word) >> 8);
}

static inline uint32_t ring_word_payload(uint64_t word)
{
    return ring_word_subject(word) & 0xff;
}

/* How many ticks after `reference` the record was made; negative if before. */
static inline int64_t ring_word_ticks_since(uint64_t word, uint64_t reference)
{
    return (int64_t)(word - (reference << RING_TICKS_SHIFT)) >> RING_TICKS_SHIFT;
}

/* In the writer's private memory, so that damage to the ring cannot make it write elsewhere. */
struct ring_writer {
    uint64_t head;
    uint64_t limit; /* Up to here there is room without looking at the tail. */
    uint64_t mask;
    uint64_t *words;
    struct ring *ring;
    bool dropping;
};

static inline bool ring_reserve(const struct ring_writer *writer, uint32_t words)
{
    return writer->head + words <= writer->limit;
}

static inline void ring_put(struct ring_writer *writer, uint32_t index, uint64_t word)
{
    writer->words[(writer->head + index) & writer->mask] = word;
}

/* Takes a line ahead back from the reader's cache, so that no store has to wait for it. */
static inline void ring_prefetch(const struct ring_writer *writer)
{
    const uint64_t *ahead = &writer->words[(writer->head + RING_PREFETCH_WORDS) & writer->mask];

#if defined(__x86_64__)
    /* The builtin would only read it, unless the build is for a particular processor. */
    __asm__("prefetchw %0" : : "m"(*ahead));
#else
    __builtin_prefetch(ahead, 1);
#endif
}

/* Makes the reserved words visible to the reader. */
static inline void ring_commit(struct ring_writer *writer, uint32_t words)
{
    writer->head += words;
    /* Pairs with the acquire in ring_readable(): the record must be seen before the head. */
    atomic_store_explicit(&writer->ring->head, writer->head, memory_order_release);
}

/* One word is always kept back, to say that a gap begins. */
static inline uint64_t ring_room(const struct ring_writer *writer)
{
    /* Pairs with the release in ring_release(): the reader is done up to the tail. */
    uint64_t used = writer->head - atomic_load_explicit(&writer->ring->tail, memory_order_acquire);

    return used < writer->mask ? writer->mask - used : 0;
}

/*
 * For when ring_reserve() fails: looks at the tail, and reserves the words if they fit now. If not,
 * it counts a lost event. A gap lasts until half the ring is free, so that a slow reader gets few
 * long runs and not many short ones. `node` is where the thread is before the event.
 */
static inline bool ring_reserve_or_drop(struct ring_writer *writer, uint32_t words, uint32_t node,
                                        uint64_t ticks)
{
    uint64_t room = ring_room(writer);
    uint64_t lost = atomic_load_explicit(&writer->ring->lost, memory_order_relaxed);

    if (room < (writer->dropping ? writer->mask / 2 : words)) {
        if (!writer->dropping) {
            ring_put(writer, 0, ring_long_word(RING_GAP, 0, ticks));
            ring_commit(writer, 1);
        }
        writer->dropping = true;
        writer->limit = writer->head;
        atomic_store_explicit(&writer->ring->lost, lost + 1, memory_order_relaxed);
        return false;
    }
    writer->limit = writer->head + room;
    if (writer->dropping) {
        ring_put(writer, 0, ring_long_word(RING_RESUME, 2, ticks));
        ring_put(writer, 1, lost);
        ring_put(writer, 2, node);
        ring_commit(writer, 3);
        writer->dropping = false;
    }
    return true;
}

struct ring_reader {
    uint64_t tail;
    uint64_t mask;
    const uint64_t *words;
    struct ring *ring;
};

/* The words that wait to be read. More than the ring holds means that it is damaged. */
static inline uint64_t ring_readable(const struct ring_reader *reader)
{
    /* Pairs with the release in ring_commit(). */
    return atomic_load_explicit(&reader->ring->head, memory_order_acquire) - reader->tail;
}

/* Copying fetches many lines from the writer's cache at once, and what is checked cannot change. */
static inline void ring_copy(const struct ring_reader *reader, uint64_t *words, uint64_t count)
{
    uint64_t start = reader->tail & reader->mask;
    uint64_t before_end = MIN(count, reader->mask + 1 - start);

    memcpy(words, reader->words + start, before_end * sizeof(*words));
    memcpy(words + before_end, reader->words, (count - before_end) * sizeof(*words));
}

static inline void ring_release(struct ring_reader *reader, uint64_t words)
{
    reader->tail += words;
    /* Pairs with the acquire in ring_room(). */
    atomic_store_explicit(&reader->ring->tail, reader->tail, memory_order_release);
}
