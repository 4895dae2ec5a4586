/* What the sources that load BPF programs share. It comes before a program's skeleton. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/procfs.h"

/* Clang's analyser takes it that a system header's function frees nothing, and would see a leak. */
#ifdef __clang_analyzer__
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *skeleton)
    __attribute__((ownership_takes(malloc, 1)));
#endif

#define FIRST_PID_NAMESPACE 0xEFFFFFFC

enum capability {
    CAPABILITY_SYS_ADMIN = 21,
    CAPABILITY_PERFMON = 38,
    CAPABILITY_BPF = 39,
};

static inline bool bpf_has_capability(enum capability capability)
{
    char *status = procfs_read(getpid(), 0, "status", NULL);
    const char *line = status ? strstr(status, "CapEff:") : NULL;
    uint64_t held = line ? strtoull(line + strlen("CapEff:"), NULL, 16) : 0;

    free(status);
    return held >> capability & 1;
}
