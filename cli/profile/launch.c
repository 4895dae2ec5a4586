/* Compares each host's launch with the median host's. */
#include "cli/profile/launch.h"

#include <math.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

/* Launchers and loaders can cause smaller differences. */
#define ERROR_MIN_NS (5.0 * NS_PER_S)
#define ERROR_MIN_WITHOUT_INIT_NS (30.0 * NS_PER_S)

struct launch {
    bool is_known;
    bool has_init;
    double start_ns;
    double ready_ns; /* The same, plus the time in MPI_Init. Both are of the latest rank. */
};

static struct launch *list_launches(const struct profile *profile)
{
    struct launch *launches = memory_new(profile->clocks.count, sizeof(*launches));

    array_for_each(call, &profile->measures.calls) {
        const struct process *process = profile_process_of(profile, call->origin.thread);
        const struct file *file = &profile->files.items[process->file];
        struct launch *launch = &launches[file->clock];
        double start_ns = (double)process->life.start_ns;

        if (process->rank < 0 || file->node.attached_ns ||
            !profile_path_is_mpi(profile, call->origin.path))
            continue;
        launch->is_known = true;
        launch->start_ns = MAX(launch->start_ns, start_ns);
        if (text_after(profile_path_name(profile, call->origin.path)->text, "MPI_Init") &&
            call->total_ns) {
            launch->has_init = true;
            launch->ready_ns = MAX(launch->ready_ns, start_ns + (double)call->total_ns);
        }
    }
    return launches;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct launch *)left)->start_ns,
                   ((const struct launch *)right)->start_ns);
}

static struct launch find_median(const struct launch *launches, size_t count)
{
    ARRAY(struct launch) known = {0};

    for (size_t i = 0; i < count; i++) {
        if (launches[i].is_known)
            array_append(&known, launches[i]);
    }
    array_sort(&known, compare_starts);

    struct launch median = known.count ? known.items[(known.count - 1) / 2] : (struct launch){0};
    array_finish(&known);
    return median;
}

/* A late launch moves only the start, and slow work before MPI_Init only the other figure. */
static double find_error_ns(const struct launch *own, const struct launch *median)
{
    double start_ns = own->start_ns - median->start_ns;
    double ready_ns = own->ready_ns - median->ready_ns;

    if (!own->has_init || !median->has_init)
        return fabs(start_ns) >= ERROR_MIN_WITHOUT_INIT_NS ? start_ns : 0;
    return MIN(start_ns, ready_ns) >= ERROR_MIN_NS || MAX(start_ns, ready_ns) <= -ERROR_MIN_NS
               ? ready_ns
               : 0;
}

double *launch_find_clock_errors(const struct profile *profile)
{
    double *errors_ns = memory_new(profile->clocks.count, sizeof(*errors_ns));

    if (profile->clocks.count < 2)
        return errors_ns;

    struct launch *launches = list_launches(profile);
    struct launch median = find_median(launches, profile->clocks.count);
    for (size_t i = 0; i < profile->clocks.count; i++) {
        /* Messages know better. */
        if (launches[i].is_known && profile->clocks.items[i].basis < BASIS_MESSAGES)
            errors_ns[i] = find_error_ns(&launches[i], &median);
    }
    free(launches);
    return errors_ns;
}
