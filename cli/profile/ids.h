/* What the ids of one file stand for in the profile. */
#pragma once

#include "cli/profile/profile.h"

enum id_kind {
    ID_MODULE,
    ID_SITE,
    ID_HIDDEN, /* A site whose samples are its caller's. */
    ID_PATH,
    ID_CALLER, /* From a path to its caller's location. */
    ID_STACK,
    ID_INNER, /* From a stack to the one with its inlined functions. */
    ID_PROCESS,
    ID_THREAD,
    ID_SERIES,
    ID_THIEF,
};

struct id_target {
    uint32_t index; /* PROFILE_NONE if the id is not defined. */
    uint32_t extra;
};

static inline void ids_define(struct file *file, enum id_kind kind, uint32_t id, size_t index,
                              uint32_t extra)
{
    const uint32_t key[] = {kind, id};

    map_put(&file->ids, key, sizeof(key))->number = extra * (UINT64_C(1) << 32) | (index + 1);
}

static inline struct id_target ids_find(const struct file *file, enum id_kind kind, uint32_t id)
{
    const uint32_t key[] = {kind, id};
    uint64_t number = map_get(&file->ids, key, sizeof(key)).number;

    return (struct id_target){(uint32_t)number - 1, (uint32_t)(number >> 32)};
}

/* Sorts rows of the schema whose first field is their id. */
static inline int ids_compare_rows(const void *left, const void *right)
{
    size_t offset = ((const ProtobufCMessage *)left)->descriptor->fields[0].offset;

    return COMPARE(*(const uint32_t *)((const char *)left + offset),
                   *(const uint32_t *)((const char *)right + offset));
}
