/* The codes of perfd.v1.EventChunk, which the schema describes. */
#pragma once

#include <stdint.h>

enum event_type {
    EVENT_LEAVE = 0,
    EVENT_ENTER = 1,
    EVENT_RECORD = 2,
    EVENT_RESTATE = 3,
};

#define EVENT_VALUES_MAX 15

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
