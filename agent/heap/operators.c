/*
 * C++'s new and delete. Those of a C++ library call malloc and free, and are counted there. Those
 * of jemalloc, tcmalloc and their like do not, and are counted here. Either way the job's own
 * operator does the work, with its new_handler and bad_alloc.
 */
#include <stdlib.h>

#include "agent/heap/allocator.h"
#include "agent/heap/tracking.h"
#include "agent/objects.h"

/* Every form takes at most three words, so one type serves to pass any of them on. */
typedef void *new_function(size_t bytes, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

/* Each form: its name here, its symbol, and what it does if the program has no C++ library. */
#define NEW_FORMS(FORM)                                                                      \
    FORM(new_one, _Znwm, allocate(bytes, 0) ?: ASK_LIBRARY)                                  \
    FORM(new_array, _Znam, new_one(bytes, 0, 0))                                             \
    FORM(new_aligned, _ZnwmSt11align_val_t, allocate(bytes, second) ?: ASK_LIBRARY)          \
    FORM(new_aligned_array, _ZnamSt11align_val_t, new_aligned(bytes, second, 0))             \
    FORM(try_one, _ZnwmRKSt9nothrow_t, try_allocating(new_one, bytes, 0) ?: ASK_LIBRARY)     \
    FORM(try_array, _ZnamRKSt9nothrow_t, try_allocating(new_array, bytes, 0) ?: ASK_LIBRARY) \
    FORM(try_aligned, _ZnwmSt11align_val_tRKSt9nothrow_t,                                    \
         try_allocating(new_aligned, bytes, second) ?: ASK_LIBRARY)                          \
    FORM(try_aligned_array, _ZnamSt11align_val_tRKSt9nothrow_t,                              \
         try_allocating(new_aligned_array, bytes, second) ?: ASK_LIBRARY)

#define DELETE_FORMS(FORM)                                                              \
    FORM(delete_one, _ZdlPv, free(block))                                               \
    FORM(delete_array, _ZdaPv, delete_one(block, 0, 0))                                 \
    FORM(delete_sized, _ZdlPvm, delete_one(block, 0, 0))                                \
    FORM(delete_sized_array, _ZdaPvm, delete_array(block, 0, 0))                        \
    FORM(delete_tried, _ZdlPvRKSt9nothrow_t, delete_one(block, 0, 0))                   \
    FORM(delete_tried_array, _ZdaPvRKSt9nothrow_t, delete_array(block, 0, 0))           \
    FORM(delete_aligned, _ZdlPvSt11align_val_t, free(block))                            \
    FORM(delete_aligned_array, _ZdaPvSt11align_val_t, delete_aligned(block, second, 0)) \
    FORM(delete_aligned_sized, _ZdlPvmSt11align_val_t, delete_aligned(block, third, 0)) \
    FORM(delete_aligned_sized_array, _ZdaPvmSt11align_val_t,                            \
         delete_aligned_array(block, third, 0))                                         \
    FORM(delete_aligned_tried, _ZdlPvSt11align_val_tRKSt9nothrow_t,                     \
         delete_aligned(block, second, 0))                                              \
    FORM(delete_aligned_tried_array, _ZdaPvSt11align_val_tRKSt9nothrow_t,               \
         delete_aligned_array(block, second, 0))

#define DECLARE_NEW(name, symbol, alone) AGENT_EXPORT new_function name __asm__(#symbol);
#define DECLARE_DELETE(name, symbol, alone) AGENT_EXPORT delete_function name __asm__(#symbol);
NEW_FORMS(DECLARE_NEW)
DELETE_FORMS(DECLARE_DELETE)

#define NUMBER(name, symbol, alone) FORM_##name,
enum {
    NEW_FORMS(NUMBER) DELETE_FORMS(NUMBER) FORM_COUNT
};

struct form {
    const char *symbol;
    void *next; /* Null if the program itself has no C++ library, though a plugin may bring one. */
    bool is_counted_here;
};

#define DESCRIBE(name, symbol, alone) {#symbol, NULL, false},
static struct form forms[FORM_COUNT] = {NEW_FORMS(DESCRIBE) DELETE_FORMS(DESCRIBE)};
static _Atomic bool is_resolved;
static struct object module;

/* All at once and at the start, so that a delete always suits the new that made its block. */
__attribute__((constructor)) static void resolve(void)
{
    if (is_resolved)
        return;

    bool has_entered = tracking_enter((uintptr_t)__builtin_dwarf_cfa());
    /* A failed look-up is slow, and whatever has any form has the first. */
    for (size_t i = 0; i < FORM_COUNT && (i == 0 || forms[0].next); i++) {
        forms[i].next = allocator_find_next(forms[i].symbol);
        forms[i].is_counted_here = allocator_holds(forms[i].next);
    }
    objects_find(&module, &module);
    if (has_entered)
        tracking_leave();
    is_resolved = true;
}

static inline const struct form *find_form(size_t number)
{
    if (UNLIKELY(!atomic_load_explicit(&is_resolved, memory_order_acquire)))
        resolve();
    return &forms[number];
}

static inline void *allocate(size_t bytes, size_t alignment)
{
    void *block = NULL;

    if (!alignment)
        return malloc(bytes ?: 1);
    return posix_memalign(&block, MAX(alignment, sizeof(void *)), bytes ?: 1) == 0 ? block : NULL;
}

/* Only a C++ library can catch what the program's replacement of an operator may throw. */
static inline void *try_allocating(new_function *throwing, size_t bytes, size_t alignment)
{
    bool is_replaced = !object_contains(&module, throwing) ||
                       !object_contains(&module, alignment ? new_aligned : new_one);

    return is_replaced ? NULL : allocate(bytes, alignment);
}

/* The plugin's C++ library has the new_handler, and can throw. */
static void *ask_library(const struct form *form, size_t bytes, size_t second, size_t third)
{
    new_function *function = (new_function *)objects_find_function(form->symbol);

    if (!function)
        abort();
    return function(bytes, second, third);
}

#define ASK_LIBRARY ask_library(form, bytes, second, third)

/* The thread is not marked as busy during the call, which may throw or run the job's handler. */
static void *count_new(const struct form *form, size_t bytes, size_t second, size_t third,
                       struct caller caller)
{
    void *block = ((new_function *)form->next)(bytes, second, third);

    /* The operator may have called malloc after all. */
    if (tracking_enter(caller.stack_pointer)) {
        if (tracking_thread.last_block != ~(uintptr_t)block)
            tracking_add(block, bytes, &caller);
        tracking_leave();
    }
    return block;
}

#define DEFINE_NEW(name, symbol, alone)                                      \
    void *name(size_t bytes, size_t second, size_t third)                    \
    {                                                                        \
        const struct form *form = find_form(FORM_##name);                    \
                                                                             \
        if (form->is_counted_here) {                                         \
            tracking_thread.last_block = 0;                                  \
            return count_new(form, bytes, second, third, TRACKING_CALLER()); \
        }                                                                    \
        if (form->next)                                                      \
            return ((new_function *)form->next)(bytes, second, third);       \
        return alone;                                                        \
    }

static void count_delete(const struct form *form, void *block, size_t second, size_t third)
{
    bool has_entered = tracking_enter((uintptr_t)__builtin_dwarf_cfa());

    tracking_free(block, has_entered);
    ((delete_function *)form->next)(block, second, third);
    if (has_entered)
        tracking_leave();
}

#define DEFINE_DELETE(name, symbol, alone)                         \
    void name(void *block, size_t second, size_t third)            \
    {                                                              \
        const struct form *form = find_form(FORM_##name);          \
                                                                   \
        if (form->is_counted_here)                                 \
            count_delete(form, block, second, third);              \
        else if (form->next)                                       \
            ((delete_function *)form->next)(block, second, third); \
        else                                                       \
            (alone);                                               \
    }

NEW_FORMS(DEFINE_NEW)
DELETE_FORMS(DEFINE_DELETE)
