/*
 * perfd's C interface: name the parts of a program. Build with `pkg-config --cflags --libs perfd`.
 *
 * Every call works from any thread, keeps errno, and is harmless when no perfd is recording.
 */
#ifndef PERFD_H
#define PERFD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A region or a counter. It holds for all threads of its process, and in a forked child. */
typedef uint32_t perfd_id;

/* The same name gives the same id. The name is copied, up to 8,191 bytes. */
perfd_id perfd_region_id(const char *name);

/* Regions nest, and end on the thread where they began, though not always in the same function. */
void perfd_enter(perfd_id region);
void perfd_leave(perfd_id region);

/* Enter and leave, by name. */
void perfd_begin(const char *name);
void perfd_end(const char *name);

/* The unit may be null. A counter keeps the unit that it was first given. */
perfd_id perfd_counter_id(const char *name, const char *unit);

/* Gives a counter its present value, or adds to it. Either is recorded with the open regions. */
void perfd_counter_set(perfd_id counter, double value);
void perfd_counter_add(perfd_id counter, double amount);

/* Notes a moment. The text is copied, up to 1,015 bytes. */
void perfd_mark(const char *text);

/* Stops and restarts all recording of this process. Pauses do not nest. */
void perfd_pause(void);
void perfd_resume(void);

/* A region to the end of the block, however the block is left. */
#define PERFD_SCOPE(name)                                     \
    const perfd_id PERFD_SCOPE_VARIABLE(__COUNTER__)          \
        __attribute__((cleanup(perfd_scope_leave), unused)) = \
            perfd_scope_enter((name), __builtin_frame_address(0), __builtin_return_address(0))

/* The parts of PERFD_SCOPE, and not for other use. */
perfd_id perfd_scope_enter(const char *name, const void *frame, const void *call_site);
void perfd_scope_leave(const perfd_id *region);
#define PERFD_SCOPE_VARIABLE(number) PERFD_SCOPE_PASTE(perfd_scope_, number)
#define PERFD_SCOPE_PASTE(prefix, number) prefix##number

#ifdef __cplusplus
}
#endif

#endif
