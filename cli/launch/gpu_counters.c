/* Asks CUPTI in a child, since this process goes on to fork the daemon and the job. */
#include "cli/launch/gpu_counters.h"

#include <errno.h>
#include <unistd.h>

#include "cli/launch/inquiry.h"
#include "daemon/sources/gpu_counters/catalog.h"
#include "shared/util/file.h"

#define ANSWER_TIMEOUT_MS 30000

/* What CUPTI may print must not be taken for the answer. */
static void check_in_child(const void *options)
{
    int output = dup(STDOUT_FILENO);
    struct error error = {0};

    file_close_others(output);
    if (gpu_catalog_check(options, &error) < 0)
        file_write(output, &error, sizeof(error));
}

int gpu_counters_check(const struct gpu_counter_options *options, struct error *error)
{
    const struct inquiry inquiry = {check_in_child, options, ANSWER_TIMEOUT_MS};

    if (options->count && inquiry_run(&inquiry, error, sizeof(*error)) == sizeof(*error))
        return -EINVAL;
    return 0;
}
