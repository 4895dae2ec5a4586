/* The C functions of the allocator. Each calls the job's own, and counts what that did. */
#include "agent/heap/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "agent/heap/code.h"
#include "agent/heap/tracking.h"
#include "agent/objects.h"

#define EARLY_BYTES 4096
#define EARLY_ALIGNMENT 16

/* Every sanitizer that has an allocator has this. */
extern int __sanitizer_get_ownership(const void *) __attribute__((weak)); /* NOLINT */

void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    int (*dlclose)(void *);
} next;

static enum {
    UNRESOLVED,
    RESOLVING,
    PASSING,
    COUNTING,
} mode;

static enum heap_refusal refusal;
static struct object library;

/* What dlsym allocates while the allocator is being looked up. It is never given back. */
static _Alignas(EARLY_ALIGNMENT) char early[EARLY_BYTES];
static size_t early_used;

static void *allocate_early(size_t bytes)
{
    char *block = early + early_used;

    if (bytes >= EARLY_BYTES - early_used)
        return NULL;
    early_used += (bytes / EARLY_ALIGNMENT + 1) * EARLY_ALIGNMENT;
    return block;
}

static inline bool is_early(const void *block)
{
    return UNLIKELY((uintptr_t)block - (uintptr_t)early < EARLY_BYTES);
}

void *allocator_find_next(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);

    if (!function)
        dlerror();
    return function;
}

/* Seeing only some of the calls would make up leaks. */
static enum heap_refusal find_refusal(void)
{
    struct object first = {0};

    /* It tells the loader's blocks from leaks by who called, so no frame may come between. */
    if (__sanitizer_get_ownership)
        return HEAP_SANITIZED;
    if (!objects_find(objects_find_function_after(NULL, "malloc"), &first) ||
        object_contains(&first, &next))
        return HEAP_COUNTED;
    return *first.path ? HEAP_PRELOADED : HEAP_IN_PROGRAM;
}

#define RESOLVE(name) (next.name = (__typeof__(next.name))allocator_find_next(#name))

/* The first call comes before there is a second thread, since starting one allocates. */
AGENT_NOINLINE static void resolve(void)
{
    int saved_errno = errno;

    mode = RESOLVING;
    RESOLVE(malloc);
    RESOLVE(calloc);
    RESOLVE(realloc);
    RESOLVE(free);
    RESOLVE(posix_memalign);
    RESOLVE(aligned_alloc);
    RESOLVE(memalign);
    RESOLVE(valloc);
    RESOLVE(pvalloc);
    RESOLVE(dlclose);
    mode = PASSING;
    refusal = find_refusal();
    if (refusal == HEAP_COUNTED) {
        objects_find(next.malloc, &library);
        tracking_allow();
        mode = COUNTING;
    }
    errno = saved_errno;
}

static inline bool is_counting(void)
{
    if (UNLIKELY(mode == UNRESOLVED))
        resolve();
    return LIKELY(mode == COUNTING);
}

__attribute__((constructor)) static void tell_refusal(void)
{
    if (!is_counting())
        tracking_refuse(refusal);
}

bool allocator_holds(const void *function)
{
    return is_counting() && object_contains(&library, function);
}

/* The rest of a function that returns a new block. */
#define RETURN_COUNTED(call, bytes)                                    \
    do {                                                               \
        if (!is_counting())                                            \
            return mode == RESOLVING ? allocate_early(bytes) : (call); \
                                                                       \
        struct caller caller = TRACKING_CALLER();                      \
        bool has_entered = tracking_enter(caller.stack_pointer);       \
        void *made = (call);                                           \
        if (LIKELY(has_entered)) {                                     \
            tracking_add(made, bytes, &caller);                        \
            tracking_leave();                                          \
        }                                                              \
        return made;                                                   \
    } while (0)

AGENT_EXPORT void *malloc(size_t bytes)
{
    RETURN_COUNTED(next.malloc(bytes), bytes);
}

AGENT_EXPORT void *calloc(size_t count, size_t size)
{
    RETURN_COUNTED(next.calloc(count, size), count * size);
}

AGENT_EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
    RETURN_COUNTED(next.aligned_alloc(alignment, bytes), bytes);
}

AGENT_EXPORT void *memalign(size_t alignment, size_t bytes)
{
    RETURN_COUNTED(next.memalign(alignment, bytes), bytes);
}

AGENT_EXPORT void *valloc(size_t bytes)
{
    RETURN_COUNTED(next.valloc(bytes), bytes);
}

AGENT_EXPORT void *pvalloc(size_t bytes)
{
    RETURN_COUNTED(next.pvalloc(bytes), bytes);
}

AGENT_EXPORT int posix_memalign(void **block, size_t alignment, size_t bytes)
{
    struct caller caller = TRACKING_CALLER();

    if (!is_counting() || !tracking_enter(caller.stack_pointer))
        return mode == RESOLVING ? ENOMEM : next.posix_memalign(block, alignment, bytes);

    int result = next.posix_memalign(block, alignment, bytes);
    tracking_add(result == 0 ? *block : NULL, bytes, &caller);
    tracking_leave();
    return result;
}

AGENT_EXPORT void free(void *block)
{
    if (is_early(block))
        return;
    if (!is_counting())
        return mode == RESOLVING ? (void)0 : next.free(block);

    bool has_entered = tracking_enter((uintptr_t)__builtin_dwarf_cfa());
    tracking_free(block, has_entered);
    next.free(block);
    if (LIKELY(has_entered))
        tracking_leave();
}

/* The size is only a hint, and an older allocator has no use for it. */
AGENT_EXPORT void free_sized(void *block, UNUSED size_t bytes)
{
    free(block);
}

AGENT_EXPORT void free_aligned_sized(void *block, UNUSED size_t alignment, UNUSED size_t bytes)
{
    free(block);
}

static void *move_early(const char *old, size_t bytes)
{
    void *block = malloc(bytes);

    if (block && old)
        memmove(block, old, MIN(bytes, (size_t)(early + EARLY_BYTES - old)));
    return block;
}

/* It counts as a free, and an allocation by this caller. */
static void *reallocate(void *old, size_t bytes, const struct caller *caller)
{
    bool has_entered = tracking_enter(caller->stack_pointer);
    struct block taken = tracking_take(old);
    void *block = next.realloc(old, bytes);

    if (block || !bytes)
        tracking_settle(taken, has_entered);
    else
        tracking_put_back(old, taken);
    if (has_entered) {
        tracking_add(block, bytes, caller);
        tracking_leave();
    }
    return block;
}

AGENT_EXPORT void *realloc(void *old, size_t bytes)
{
    if (is_early(old) || mode == RESOLVING)
        return move_early(old, bytes);
    return is_counting() ? reallocate(old, bytes, &TRACKING_CALLER()) : next.realloc(old, bytes);
}

AGENT_EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    if (is_early(old) || !is_counting())
        return realloc(old, bytes);
    return reallocate(old, bytes, &TRACKING_CALLER());
}

/* Another library may come to the same addresses. */
AGENT_EXPORT int dlclose(void *handle)
{
    if (!is_counting())
        return next.dlclose(handle);

    int result = next.dlclose(handle);
    code_forget_unloaded();
    return result;
}
