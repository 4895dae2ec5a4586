/* Preloaded, it makes every counting perf event seem to have had the hardware half of the time. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    VALUE,
    ENABLED_NS,
    RUNNING_NS,
    FIELD_COUNT,
};

ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t result = syscall(SYS_read, fd, buffer, size);
    uint64_t *fields = buffer;
    uint64_t id;

    if (result == FIELD_COUNT * sizeof(*fields) && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0) {
        fields[VALUE] /= 2;
        fields[RUNNING_NS] /= 2;
    }
    return result;
}
