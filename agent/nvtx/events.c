/* NVTX's domains, their stacks of ranges, its marks and its names of threads. */
#include "agent/nvtx/events.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/include/perfd.h"
#include "agent/module.h"
#include "agent/nvtx/labels.h"
#include "agent/ranges.h"

#define DOMAINS_MAX 256
#define PUSHED_MAX 1024

struct pushed {
    uint32_t name;
    uint32_t domain;
    int level;
};

/* The stacks of all domains lie in one, in the order of their pushes. */
struct stacks {
    uint32_t count;
    int levels[DOMAINS_MAX];
    struct pushed pushed[PUSHED_MAX];
};

static __thread struct stacks thread_stacks;
static _Atomic uint32_t domain_names[DOMAINS_MAX];

uintptr_t events_domain(const char *text)
{
    uint32_t name = labels_name(NULL, text);

    for (uintptr_t domain = 1; name && domain < DOMAINS_MAX; domain++) {
        uint32_t found = 0;

        if (atomic_compare_exchange_strong(&domain_names[domain], &found, name) || found == name)
            return domain;
    }
    perfd_module_note("regions",
                      "There are more than 255 NVTX domains; the rest count as the default one.");
    return DOMAINS_MAX;
}

const char *events_domain_text(uintptr_t domain)
{
    return domain && domain < DOMAINS_MAX ? perfd_module_region_text(domain_names[domain]) : NULL;
}

int events_push(uintptr_t domain, uint32_t name)
{
    struct stacks *stacks = &thread_stacks;
    uint32_t index = domain < DOMAINS_MAX ? (uint32_t)domain : 0;
    int level = stacks->levels[index];

    stacks->levels[index] += level < INT32_MAX;
    if (stacks->count < PUSHED_MAX) {
        stacks->pushed[stacks->count++] = (struct pushed){name, index, level};
        perfd_module_range_enter(name);
    } else {
        /* Its name could not be kept for the pop, so it is only counted. */
        perfd_module_range_enter(name);
        perfd_module_range_leave(name);
        perfd_module_note("regions", "A thread had more than 1,024 NVTX ranges pushed, and the "
                                     "deeper ones have no time; is an nvtxRangePop missing?");
    }
    return level;
}

int events_pop(uintptr_t domain)
{
    struct stacks *stacks = &thread_stacks;
    uint32_t index = domain < DOMAINS_MAX ? (uint32_t)domain : 0;

    if (stacks->levels[index] == 0) {
        perfd_module_note("regions", "An NVTX range was popped where none was open; a push and its "
                                     "pop must have the same thread and domain.");
        return -1;
    }

    int level = --stacks->levels[index];
    uint32_t above = stacks->count;
    while (above > 0 && stacks->pushed[above - 1].domain != index)
        above--;
    if (above == 0 || stacks->pushed[above - 1].level != level)
        return level;

    uint32_t name = stacks->pushed[above - 1].name;
    for (; above < stacks->count; above++)
        stacks->pushed[above - 1] = stacks->pushed[above];
    stacks->count--;
    perfd_module_range_leave(name);
    return level;
}

void events_mark(uintptr_t domain, const char *text)
{
    char buffer[LABEL_SIZE_MAX];

    text = text ? text : "";
    labels_join(buffer, events_domain_text(domain), text, strlen(text));
    perfd_mark(buffer);
}

void events_name_thread(uint32_t id, const char *text)
{
    int saved_errno = errno;

    /* NVTX asks for the kernel's id, but many programs pass this one. */
    if (id == (uint32_t)pthread_self())
        id = (uint32_t)syscall(SYS_gettid);
    if (text)
        perfd_module_name_thread((int32_t)id, text);
    errno = saved_errno;
}
