/* The calls that tell how much memory the process has. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/gptl/state.h"
#include "shared/util/file.h"

#define STATM "/proc/self/statm"

int GPTLget_memusage(int *size, int *rss, int *shared, int *text, int *data_and_stack)
{
    int unused;
    int *const places[] = {size, rss, shared, text, &unused, data_and_stack};
    uint64_t page_kib = (uint64_t)sysconf(_SC_PAGESIZE) / KIB;

    if (!size || !rss || !shared || !text || !data_and_stack)
        return state_fail(__func__, "a result has no place; give five pointers");

    char *pages = file_read(STATM, KIB, NULL);
    if (!pages)
        return state_fail(__func__, "cannot read " STATM " (%s); mount /proc", strerror(errno));

    char *rest = pages;
    for (size_t i = 0; i < LENGTH(places); i++) {
        uint64_t kib = strtoull(rest, &rest, 10) * page_kib;

        *places[i] = (int)MIN(kib, INT_MAX);
    }
    free(pages);
    return 0;
}

int GPTLprint_memusage(const char *label)
{
    int kib[5] = {0};

    if (GPTLget_memusage(&kib[0], &kib[1], &kib[2], &kib[3], &kib[4]) < 0)
        return -1;
    printf("%s sysmem size=%.1f MB rss=%.1f MB share=%.1f MB text=%.1f MB datastack=%.1f MB\n",
           label ?: "", kib[0] / 1024.0, kib[1] / 1024.0, kib[2] / 1024.0, kib[3] / 1024.0,
           kib[4] / 1024.0);
    return 0;
}
