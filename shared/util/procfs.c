/* Reads /proc. */
#include "shared/util/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/file.h"
#include "shared/util/hash.h"
#include "shared/util/text.h"

#define FILE_SIZE_MAX (4 * MIB)
#define PATH_SIZE 96

/* As proc(5) numbers them. */
enum stat_field {
    STAT_PARENT = 4,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_CODE_START = 26,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_CPU = 39,
    STAT_EXIT_CODE = 52,
};

char *procfs_read(pid_t pid, pid_t tid, const char *file, size_t *size)
{
    char path[PATH_SIZE];

    if (tid)
        snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, file);
    else
        snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    return file_read(path, FILE_SIZE_MAX, size);
}

int procfs_read_status(pid_t pid, pid_t tid, struct task_status *status)
{
    char *text = procfs_read(pid, tid, "stat", NULL);
    const char *name = text ? strchr(text, '(') : NULL;
    char *rest = text ? strrchr(text, ')') : NULL;
    uint64_t fields[STAT_EXIT_CODE + 1] = {0};
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);

    if (!name || !rest || strlen(rest) < 3) {
        free(text);
        return -ESRCH;
    }
    *status = (struct task_status){.state = rest[2]};
    snprintf(status->name, sizeof(status->name), "%.*s", (int)(rest - name - 1), name + 1);
    rest += 3;
    for (size_t index = STAT_PARENT; index < LENGTH(fields); index++)
        fields[index] = strtoull(rest, &rest, 10);
    free(text);

    status->parent = (pid_t)fields[STAT_PARENT];
    status->user_ns = fields[STAT_USER_TIME] * tick_ns;
    status->system_ns = fields[STAT_SYSTEM_TIME] * tick_ns;
    status->start_ns = fields[STAT_START_TIME] * tick_ns;
    status->threads = (uint32_t)fields[STAT_THREADS];
    status->cpu = (uint32_t)fields[STAT_CPU];
    status->wait_status = (int)fields[STAT_EXIT_CODE];
    if (fields[STAT_STACK_START])
        status->image = hash_mix(hash_mix(fields[STAT_CODE_START], fields[STAT_CODE_END] << 1),
                                 fields[STAT_STACK_START]);
    return 0;
}

uint64_t procfs_find_number(const char *text, const char *label)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';

        const char *rest = text_after(line, label);
        if (!rest)
            continue;

        uint64_t number = 0;
        for (char *end; *(rest += strspn(rest, " \t")) >= '0' && *rest <= '9'; rest = end)
            number = strtoull(rest, &end, 10);
        return number;
    }
    return 0;
}

uint64_t procfs_read_number(pid_t pid, pid_t tid, const char *file, const char *label)
{
    char *text = procfs_read(pid, tid, file, NULL);
    uint64_t number = procfs_find_number(text, label);

    free(text);
    return number;
}

static int list_numbers(const char *path, number_list *numbers)
{
    DIR *listing = opendir(path);
    if (!listing)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (isdigit((unsigned char)entry->d_name[0]))
            array_append(numbers, atoi(entry->d_name));
    }
    closedir(listing);
    return 0;
}

int procfs_list(pid_t pid, const char *folder, number_list *numbers)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, folder);
    return list_numbers(path, numbers);
}

void procfs_list_processes(number_list *pids)
{
    list_numbers("/proc", pids);
}

void procfs_list_children(pid_t pid, pid_t tid, number_list *children)
{
    char *text = procfs_read(pid, tid, "children", NULL);
    long child;

    for (char *rest = text; rest && (child = strtol(rest, &rest, 10)) > 0;)
        array_append(children, (int)child);
    free(text);
}
