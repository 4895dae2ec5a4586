/* The calls of the Fortran module that take strings. The others bind to perfd.h as it is. */
#include "shared/util/fortran.h"

#include "agent/names.h"
#include "agent/process.h"
#include "agent/system.h"
#include "shared/segment/ring.h"

#pragma GCC visibility push(default)
#include "agent/include/perfd.h"
#pragma GCC visibility pop

#define UNIT_SIZE 64

/* Apart, so that its callers can end with a jump. */
AGENT_NOINLINE static perfd_id intern(enum name_kind kind, const char *name, fortran_length length,
                                      const char *unit)
{
    size_t kept = fortran_trim(name, length);

    if (!process_records_regions())
        return NAME_NULL;
    kept = kept ? strnlen(name, MIN(kept, SEGMENT_NAME_SIZE_MAX - 1)) : 0;
    return names_intern(&(struct name_key){
        .kind = kind,
        .text = kept ? name : "",
        .text_length = (uint32_t)kept,
        .second_text = unit,
    });
}

AGENT_EXPORT perfd_id perfd_region_id_(const char *name, fortran_length length)
{
    return intern(NAME_REGION, name, length, NULL);
}

AGENT_EXPORT void perfd_begin_(const char *name, fortran_length length)
{
    perfd_enter(intern(NAME_REGION, name, length, NULL));
}

AGENT_EXPORT void perfd_end_(const char *name, fortran_length length)
{
    perfd_leave(intern(NAME_REGION, name, length, NULL));
}

/* An absent unit is null. */
AGENT_EXPORT perfd_id perfd_counter_id_(const char *name, const char *unit,
                                        fortran_length name_length, fortran_length unit_length)
{
    char copy[UNIT_SIZE];

    return intern(NAME_COUNTER, name, name_length,
                  fortran_copy(copy, sizeof(copy), unit, unit_length));
}

AGENT_EXPORT void perfd_mark_(const char *text, fortran_length length)
{
    char copy[RING_PAYLOAD_MAX * sizeof(uint64_t)];

    perfd_mark(fortran_copy(copy, sizeof(copy), text, length));
}
