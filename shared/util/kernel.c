/* The kernel's settings and limits. */
#include "shared/util/kernel.h"

#include <string.h>
#include <sys/resource.h>

#include "shared/util/file.h"
#include "shared/util/procfs.h"
#include "shared/util/text.h"

bool kernel_read_setting(const char *path, long *value)
{
    char *text = file_read(path, KIB, NULL);
    bool found = text != NULL;

    *value = found ? strtol(text, NULL, 10) : 0;
    free(text);
    return found;
}

char *kernel_boot_id(void)
{
    char *id = file_read("/proc/sys/kernel/random/boot_id", KIB, NULL);

    if (!id)
        return text_copy("");
    id[strcspn(id, "\n")] = '\0';
    return id;
}

char kernel_process_state(pid_t pid)
{
    struct task_status status;

    if (procfs_read_status(pid, 0, &status) < 0)
        return 0;
    return status.state;
}

int64_t kernel_clock_offset_ns(void)
{
    char *text = file_read("/proc/self/timens_offsets", KIB, NULL);
    char *rest = text ? (char *)text_after(text, "monotonic") : NULL;
    int64_t offset_ns = 0;

    if (rest) {
        offset_ns = strtoll(rest, &rest, 10) * (int64_t)NS_PER_S;
        offset_ns += strtoll(rest, NULL, 10);
    }
    free(text);
    return offset_ns;
}

uint64_t kernel_raise_limit(int resource, uint64_t wanted)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, wanted));
    setrlimit(resource, &limit);
    return limit.rlim_cur;
}
