/* What an injection needs to know of a process's binaries. */
#pragma once

#include "daemon/symbols/address_space.h"

enum role {
    ROLE_UNSEEN,
    ROLE_PLAIN,
    ROLE_LIBC,
    ROLE_FORBIDDEN,     /* The loader, or a library that replaces malloc. */
    ROLE_OWN_ALLOCATOR, /* The program itself, if it replaces malloc. */
};

enum libc_name {
    LIBC_DLOPEN,
    LIBC_DLERROR,
    LIBC_SYSCALL,
    LIBC_ERRNO_LOCATION,
    LIBC_FUNCTION_COUNT,
};

struct survey {
    pid_t pid;
    struct binary_set *binaries;
    struct address_space space;
    ARRAY(enum role) roles; /* By the binary's index. */
    bool has_mpi;
    uint64_t functions[LIBC_FUNCTION_COUNT]; /* Their addresses, or 0. */
    /* From a thread's errno to the state of its dlerror(), or 0 if glibc does not tell. */
    int64_t dlerror_distance;
};

void survey_init(struct survey *survey, pid_t pid);
void survey_finish(struct survey *survey);

/* Reads the mappings as they are now. */
int survey_update(struct survey *survey);

/* The binary must be one of the mappings'. */
static inline enum role survey_role(const struct survey *survey, const struct binary *binary)
{
    return survey->roles.items[binary_index(binary)];
}
