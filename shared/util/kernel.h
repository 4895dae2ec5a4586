/* The kernel's settings and limits that several parts need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define KERNEL_PARANOID_FILE "/proc/sys/kernel/perf_event_paranoid"
#define KERNEL_YAMA_FILE "/proc/sys/kernel/yama/ptrace_scope"

/* Returns false, with a value of 0, if this kernel has no such setting. */
bool kernel_read_setting(const char *path, long *value);

/* Allocated, and empty if it is not known. */
char *kernel_boot_id(void);

/* The letter of proc(5), such as 'Z' for a zombie; 0 if there is no such process. */
char kernel_process_state(pid_t pid);

/* What a time namespace adds to CLOCK_MONOTONIC. The kernel stamps its records without it. */
int64_t kernel_clock_offset_ns(void);

/* Raises a soft limit of setrlimit() toward `wanted`, as far as it may. Returns what it is now. */
uint64_t kernel_raise_limit(int resource, uint64_t wanted);
