/*
 * Sets each clock by the neighbour through which it is surest of the reference. Then it nudges the
 * clocks until the links outside that tree are satisfied too.
 */
#include "cli/analysis/alignment.h"

#include <math.h>

#include "cli/analysis/corridor.h"
#include "cli/analysis/crossings.h"
#include "cli/profile/clocks.h"
#include "cli/profile/launch.h"
#include "shared/util/memory.h"

/* What a link counts as that has bounds on one side only. */
#define ONE_WAY_NS (100.0 * NS_PER_S)
#define SWEEPS_MAX 4000
#define NUDGES_MAX 50000000
/* Times are rounded to whole nanoseconds on both sides. */
#define ROUNDING_NS 2

struct route {
    const struct link *link;
    double error_ns;
};

struct host {
    ARRAY(struct route) routes;
    const struct link *parent; /* Null for a root. */
    double distance_ns;        /* The errors on the way to its root, added up. */
    bool is_rough;             /* Its launch has placed it, and not its wall clock. */
    bool is_reached;
    bool is_queued;
    double *fitted_ns; /* Its offsets before any nudge. */
};

struct alignment {
    struct profile *profile;
    struct clock *clocks;
    struct links links;
    struct host *hosts;  /* By clock, like the next. */
    double **offsets_ns; /* See clocks_move(). */
};

static double job_ns(const struct alignment *alignment, uint32_t clock, double local_ns)
{
    return local_ns +
           clock_interpolate(&alignment->clocks[clock], alignment->offsets_ns[clock], local_ns);
}

static void add_bound(const struct alignment *alignment, bound_list *bounds, double own_ns,
                      uint32_t other, double other_ns)
{
    array_append(bounds, ((struct bound){own_ns, job_ns(alignment, other, other_ns) - own_ns}));
}

/* Fits one clock of a link to the other, as that is placed now. Returns the error. */
static double fit_link(const struct alignment *alignment, const struct link *link, int side,
                       double *offsets_ns)
{
    uint32_t other = link->clocks[!side];
    const struct clock *own = &alignment->clocks[link->clocks[side]];
    const struct clock *leader = &alignment->clocks[other];
    const double *led_ns = alignment->offsets_ns[other];
    double steady = (led_ns[leader->piece_count] - led_ns[0]) / (double)leader->length_ns;
    struct corridor corridor = {
        .wall_ns = (double)own->delay_ns,
        .wall_drift = steady + own->wall_drift - leader->wall_drift,
        .steady_drift = steady,
        .wall_is_rough =
            alignment->hosts[link->clocks[side]].is_rough || alignment->hosts[other].is_rough,
    };

    for (uint32_t piece = 0; piece < leader->piece_count; piece++) {
        array_for_each(crossing, &link->hulls[!side][piece])
            add_bound(alignment, &corridor.floors, crossing->effect_ns, other, crossing->cause_ns);
    }
    for (uint32_t piece = 0; piece < own->piece_count; piece++) {
        array_for_each(crossing, &link->hulls[side][piece])
            add_bound(alignment, &corridor.ceilings, crossing->cause_ns, other,
                      crossing->effect_ns);
    }
    for (uint64_t i = 0; i < MIN(link->parting_count, PARTINGS_MAX); i++)
        add_bound(alignment, &corridor.hints, link->partings_ns[i][side], other,
                  link->partings_ns[i][!side]);

    double error_ns = corridor.floors.count + corridor.ceilings.count
                          ? corridor_fit(&corridor, own, offsets_ns)
                          : NAN;
    corridor_finish(&corridor);
    return error_ns;
}

static void list_routes(struct alignment *alignment)
{
    array_for_each(item, &alignment->links.all) {
        const struct link *link = *item;
        double *scratch = clocks_copy_offsets(&alignment->clocks[link->clocks[1]]);
        double error_ns = fit_link(alignment, link, 1, scratch);

        /* The other side of its messages may not be in the timeline. */
        for (int side = 0; side < 2 && !isnan(error_ns); side++)
            array_append(&alignment->hosts[link->clocks[side]].routes,
                         ((struct route){link, MIN(MAX(error_ns, 1), ONE_WAY_NS)}));
        free(scratch);
    }
}

typedef ARRAY(uint32_t) clock_list;

/* Finds the shortest ways from a root, and lists the clocks that they reach. */
static void grow_tree(struct host *hosts, uint32_t root, clock_list *reached)
{
    clock_list front = {0};

    hosts[root].is_reached = true;
    array_append(&front, root);
    while (front.count) {
        clock_list next = {0};

        array_for_each(clock, &front) {
            hosts[*clock].is_queued = false;
            array_for_each(route, &hosts[*clock].routes) {
                uint32_t index = route->link->clocks[!link_side(route->link, *clock)];
                struct host *host = &hosts[index];
                double distance_ns = hosts[*clock].distance_ns + route->error_ns;

                if (host->is_reached && host->distance_ns <= distance_ns)
                    continue;
                if (!host->is_reached)
                    array_append(reached, index);
                if (!host->is_queued)
                    array_append(&next, index);
                host->is_reached = host->is_queued = true;
                host->distance_ns = distance_ns;
                host->parent = route->link;
            }
        }
        array_finish(&front);
        front = next;
    }
    array_finish(&front);
}

static int compare_distances(const void *left, const void *right, void *context)
{
    const struct host *hosts = context;

    return COMPARE(hosts[*(const uint32_t *)left].distance_ns,
                   hosts[*(const uint32_t *)right].distance_ns);
}

static void fit_tree(struct alignment *alignment, uint32_t root)
{
    struct clock *clocks = alignment->clocks;
    clock_list reached = {0};

    grow_tree(alignment->hosts, root, &reached);
    if (!reached.count)
        return;
    /* The root's durations stay as it measured them. */
    for (uint32_t i = 1; i <= clocks[root].piece_count; i++)
        alignment->offsets_ns[root][i] = alignment->offsets_ns[root][0];
    qsort_r(reached.items, reached.count, sizeof(*reached.items), compare_distances,
            alignment->hosts);
    array_for_each(index, &reached) {
        const struct link *link = alignment->hosts[*index].parent;
        int side = link_side(link, *index);
        const struct clock *leader = &clocks[link->clocks[!side]];
        double error_ns = fit_link(alignment, link, side, alignment->offsets_ns[*index]);
        bool is_bounded = isfinite(error_ns) && leader->basis >= BASIS_MESSAGES;

        clocks[*index].basis = is_bounded ? BASIS_MESSAGES : BASIS_ONE_WAY;
        clocks[*index].uncertainty_ns = is_bounded ? leader->uncertainty_ns + error_ns : 0;
    }
    array_finish(&reached);
}

/* Moves a clock at one local time, with the least change to the ends of that piece. */
static void nudge(struct alignment *alignment, uint32_t clock, double local_ns, double change_ns)
{
    double share;
    uint32_t piece = clock_find_piece(&alignment->clocks[clock], local_ns, &share);

    change_ns /= share * share + (1 - share) * (1 - share);
    alignment->offsets_ns[clock][piece] += change_ns * (1 - share);
    alignment->offsets_ns[clock][piece + 1] += change_ns * share;
}

/* Returns whether it had to move anything. A root stays where it is. */
static bool satisfy(struct alignment *alignment, uint32_t from, uint32_t to,
                    const struct crossing *crossing)
{
    double early_ns =
        job_ns(alignment, from, crossing->cause_ns) - job_ns(alignment, to, crossing->effect_ns);
    double own_share = !alignment->hosts[from].parent ? 0 : alignment->hosts[to].parent ? 0.5 : 1;

    if (early_ns <= 0)
        return false;
    early_ns += ROUNDING_NS;
    nudge(alignment, from, crossing->cause_ns, -early_ns * own_share);
    nudge(alignment, to, crossing->effect_ns, early_ns * (1 - own_share));
    return true;
}

static bool sweep(struct alignment *alignment, uint64_t *work)
{
    bool has_moved = false;

    array_for_each(item, &alignment->links.all) {
        for (int side = 0; side < 2; side++) {
            uint32_t from = (*item)->clocks[side];

            for (uint32_t piece = 0; piece < alignment->clocks[from].piece_count; piece++) {
                *work += 1 + (*item)->hulls[side][piece].count;
                array_for_each(crossing, &(*item)->hulls[side][piece])
                    has_moved |= satisfy(alignment, from, (*item)->clocks[!side], crossing);
            }
        }
    }
    return has_moved;
}

static void relax(struct alignment *alignment)
{
    size_t count = alignment->profile->clocks.count;
    uint64_t work = 0;

    for (size_t i = 0; i < count; i++)
        alignment->hosts[i].fitted_ns = memory_copy(
            alignment->offsets_ns[i], (alignment->clocks[i].piece_count + 1) * sizeof(double));
    for (int i = 0; i < SWEEPS_MAX && work < NUDGES_MAX && sweep(alignment, &work); i++)
        continue;
    for (size_t i = 0; i < count; i++) {
        double moved_ns = 0;

        for (uint32_t end = 0; end <= alignment->clocks[i].piece_count; end++)
            moved_ns = MAX(
                moved_ns, fabs(alignment->offsets_ns[i][end] - alignment->hosts[i].fitted_ns[end]));
        alignment->clocks[i].uncertainty_ns += moved_ns;
        free(alignment->hosts[i].fitted_ns);
    }
}

static void take_offsets(struct alignment *alignment)
{
    for (size_t i = 0; i < alignment->profile->clocks.count; i++) {
        free(alignment->offsets_ns[i]);
        alignment->offsets_ns[i] = clocks_copy_offsets(&alignment->clocks[i]);
    }
}

/* This also brings the two sides of a message near each other in the pass over the timeline. */
static void mend_far_clocks(struct alignment *alignment)
{
    double *errors_ns = launch_find_clock_errors(alignment->profile);

    take_offsets(alignment);
    for (size_t i = 0; i < alignment->profile->clocks.count; i++) {
        for (uint32_t end = 0; end <= alignment->clocks[i].piece_count; end++)
            alignment->offsets_ns[i][end] -= errors_ns[i];
        alignment->hosts[i].is_rough = errors_ns[i] != 0;
        if (alignment->hosts[i].is_rough)
            alignment->clocks[i].basis = BASIS_LAUNCH;
    }
    clocks_move(alignment->profile, alignment->offsets_ns);
    take_offsets(alignment);
    free(errors_ns);
}

void alignment_refine(struct profile *profile)
{
    size_t count = profile->clocks.count;

    if (count < 2 || profile->clocks_are_refined)
        return;
    profile->clocks_are_refined = true;
    /* Its messages are paired by their times, so they cannot also set the clocks. */
    if (profile_is_injected(profile) || !profile->ranks.count)
        return;

    struct alignment alignment = {profile, profile->clocks.items,
                                  .hosts = memory_new(count, sizeof(struct host)),
                                  .offsets_ns = memory_new(count, sizeof(double *))};
    uint32_t reference = clocks_reference(profile);

    mend_far_clocks(&alignment);
    links_init(&alignment.links, profile);
    crossings_gather(profile, &alignment.links);
    list_routes(&alignment);
    alignment.clocks[reference].basis = BASIS_REFERENCE;
    fit_tree(&alignment, reference);
    for (uint32_t i = 0; i < count; i++) {
        if (!alignment.hosts[i].is_reached)
            fit_tree(&alignment, i);
    }
    relax(&alignment);
    clocks_move(profile, alignment.offsets_ns);

    for (size_t i = 0; i < count; i++) {
        array_finish(&alignment.hosts[i].routes);
        free(alignment.offsets_ns[i]);
    }
    links_finish(&alignment.links);
    free(alignment.hosts);
    free(alignment.offsets_ns);
}
