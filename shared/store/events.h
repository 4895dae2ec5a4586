/* The codes of perfd.v1.EventChunk, which the schema describes. */
#pragma once

#include <stdint.h>

#include "proto/perfd.pb-c.h"
#include "shared/util/macros.h"

/* The fields of perfd.v1.Recording that hold the timeline. */
#define FIELD_EVENT_CHUNKS 100
#define FIELD_SAMPLE_CHUNKS 101
#define FIELD_SERIES_CHUNKS 102
#define FIELD_SCHED_CHUNKS 103
#define FIELD_GPU_CHUNKS 104

enum event_type {
    EVENT_LEAVE = 0,
    EVENT_ENTER = 1,
    EVENT_RECORD = 2,
    EVENT_RESTATE = 3,
};

#define EVENT_VALUES_MAX 15

/* The values of the timeline's records. */
enum message_value {
    MESSAGE_PEER,
    MESSAGE_TAG,
    MESSAGE_COMMUNICATOR,
    MESSAGE_BYTES,
    MESSAGE_NUMBER,
    MESSAGE_TICKET,
};

enum collective_value {
    COLLECTIVE_ROOT,
    COLLECTIVE_COMMUNICATOR,
    COLLECTIVE_SENT,
    COLLECTIVE_RECEIVED,
    COLLECTIVE_NUMBER,
    COLLECTIVE_TICKET,
    COLLECTIVE_SIZE,
};

enum communicator_value {
    COMMUNICATOR_ID,
    COMMUNICATOR_PARENT,
    COMMUNICATOR_RANK,
    COMMUNICATOR_SIDE,
};

enum window_value {
    WINDOW_PEER,
    WINDOW_IS_EXCLUSIVE,
    WINDOW_ID,
};

static inline uint32_t event_code(enum event_type type, uint32_t subject)
{
    return subject << 2 | type;
}

static inline uint32_t event_record_code(uint32_t record, uint32_t value_count)
{
    return event_code(EVENT_RECORD, record << 4 | value_count);
}

static inline enum event_type event_code_type(uint32_t code)
{
    return (enum event_type)(code & 3);
}

static inline uint32_t event_code_path(uint32_t code)
{
    return code >> 2;
}

static inline uint32_t event_code_record(uint32_t code)
{
    return code >> 6;
}

static inline uint32_t event_code_value_count(uint32_t code)
{
    return code >> 2 & EVENT_VALUES_MAX;
}

/* Where a record has its number and its ticket, or EVENT_VALUES_MAX if it has none. */
static inline uint32_t event_number_index(uint32_t record)
{
    switch (record) {
    case PERFD__V1__EVENT_CHUNK__RECORD__SEND:
    case PERFD__V1__EVENT_CHUNK__RECORD__RECEIVE:
    case PERFD__V1__EVENT_CHUNK__RECORD__COLLECTIVE:
    case PERFD__V1__EVENT_CHUNK__RECORD__PROBE:
        return 4;
    default:
        return record == PERFD__V1__EVENT_CHUNK__RECORD__NUMBER ? 0 : EVENT_VALUES_MAX;
    }
}

static inline uint32_t event_ticket_index(uint32_t record)
{
    if (record == PERFD__V1__EVENT_CHUNK__RECORD__POST ||
        record == PERFD__V1__EVENT_CHUNK__RECORD__DONE)
        return 0;
    return MIN(event_number_index(record) + 1, EVENT_VALUES_MAX);
}

/* A chunk's last number and ticket. Stored as differences, those of a loop repeat and compress. */
struct event_serials {
    uint32_t number;
    uint32_t ticket;
};

static inline uint64_t event_serial_encode(uint32_t *last, uint32_t serial)
{
    uint32_t difference = serial - *last;

    if (!serial)
        return 0;
    *last = serial;
    return (uint64_t)(difference << 1 ^ -(difference >> 31)) + 1;
}

static inline uint32_t event_serial_decode(uint32_t *last, uint64_t stored)
{
    uint32_t folded = (uint32_t)(stored - 1);

    return stored ? *last += folded >> 1 ^ -(folded & 1) : 0;
}

/* Decodes the number and the ticket among a record's EVENT_VALUES_MAX + 1 values. */
static inline void event_decode_serials(struct event_serials *serials, uint32_t record,
                                        uint64_t *values)
{
    uint32_t number = event_number_index(record);
    uint32_t ticket = event_ticket_index(record);

    values[number] = event_serial_decode(&serials->number, values[number]);
    values[ticket] = event_serial_decode(&serials->ticket, values[ticket]);
}
