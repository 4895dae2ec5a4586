/* Reads what perfd-run has put into the environment. */
#include "agent/settings.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/meters.h"
#include "agent/system.h"

#define ENVIRONMENT_BYTES_MAX (6 * MIB)

static void copy_field(const char **text, char terminator, char *field, size_t size)
{
    for (; **text && **text != terminator; (*text)++) {
        if (size > 1) {
            *field++ = **text;
            size--;
        }
    }
    *field = '\0';
    *text += **text != '\0';
}

static void parse_settings(const char *text, struct agent_settings *settings)
{
    uint64_t *const numbers[] = {
        &settings->flags,           &settings->ring_bytes,    &settings->budget_ppm,
        &settings->window_start_ns, &settings->window_end_ns, &settings->capture_first,
        &settings->capture_last,
    };
    _Static_assert(LENGTH(numbers) == AGENT_SETTINGS_NUMBERS, "the socket comes next");

    settings->ring_bytes = AGENT_DEFAULT_RING_BYTES;
    settings->budget_ppm = AGENT_DEFAULT_BUDGET_PPM;
    if (!text)
        return;
    for (size_t i = 0; i < LENGTH(numbers); i++)
        *numbers[i] = system_parse_number(&text, 10);
    copy_field(&text, ',', settings->socket, sizeof(settings->socket));
    copy_field(&text, '\0', settings->capture_region, sizeof(settings->capture_region));
}

/* `copy` is the kernel's environment, or null for libc's. */
static const char *find_variable(const char *copy, size_t size, const char *name)
{
    size_t length = strlen(name);

    if (!copy)
        return getenv(name);
    for (const char *entry = copy; entry < copy + size; entry += strlen(entry) + 1) {
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

/* Before libc's own constructor, and after clearenv, only the kernel has the environment. */
void settings_read(struct agent_settings *settings)
{
    int saved_errno = errno;
    char *copy = environ ? NULL : system_map(ENVIRONMENT_BYTES_MAX, -1, 0);
    size_t size = copy ? system_read_file("/proc/self/environ", copy, ENVIRONMENT_BYTES_MAX) : 0;

    parse_settings(find_variable(copy, size, AGENT_SETTINGS_VARIABLE), settings);
    meters_configure(find_variable(copy, size, AGENT_METERS_VARIABLE));
    system_unmap(copy, ENVIRONMENT_BYTES_MAX);
    errno = saved_errno;
}
