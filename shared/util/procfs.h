/* What /proc says about a process or one of its threads. A `tid` of 0 means the whole process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "shared/util/array.h"

#define TASK_NAME_SIZE 16

typedef ARRAY(int) number_list;

struct task_status {
    char name[TASK_NAME_SIZE];
    char state;
    pid_t parent;
    uint64_t start_ns; /* On CLOCK_BOOTTIME. */
    uint64_t user_ns;
    uint64_t system_ns;
    uint32_t threads;
    uint32_t cpu;    /* The last that it ran on. */
    uint64_t image;  /* Changes at exec. */
    int wait_status; /* Of a zombie. */
};

/* Returns a file's content, allocated, or null. `size` may be null. */
char *procfs_read(pid_t pid, pid_t tid, const char *file, size_t *size);
int procfs_read_status(pid_t pid, pid_t tid, struct task_status *status);

/* The last number on the line of a file that starts with `label`, or 0 if there is none. */
uint64_t procfs_read_number(pid_t pid, pid_t tid, const char *file, const char *label);
uint64_t procfs_find_number(const char *text, const char *label);

/* Appends the numbers in a folder such as "task" or "fd". */
int procfs_list(pid_t pid, const char *folder, number_list *numbers);
void procfs_list_processes(number_list *pids);
void procfs_list_children(pid_t pid, pid_t tid, number_list *children);

/* Its main thread may be a zombie while others run on. */
static inline bool task_status_has_ended(const struct task_status *status)
{
    return (status->state == 'Z' || status->state == 'X') && status->threads <= 1;
}
