/* Lays one straight line through the corridor, and where none fits, one through each half. */
#include "cli/analysis/corridor.h"

#include <math.h>

#include "shared/util/macros.h"
#include "shared/util/number.h"

/* NTP slews a clock by up to this much, which is far more than a crystal drifts. */
#define DRIFT_MAX 500e-6
/* Where the bounds leave less room than these, they are better than what wall clocks say. */
#define NARROW_DRIFT 100e-6
#define NARROW_NS (1.0 * NS_PER_MS)
/* Less room than this is all the network's, which takes about as long each way. */
#define ROUND_TRIP_NS (50.0 * NS_PER_US)
/* A line that grazed a bound would cross it, once times are rounded or hulls are pruned. */
#define CLEARANCE_NS (1.0 * NS_PER_US)
#define BISECTIONS 32

struct bounds {
    const struct bound *first;
    const struct bound *end;
};

/* Whole pieces, and the bounds in them. */
struct stretch {
    uint32_t first;
    uint32_t end;
    struct bounds floors;
    struct bounds ceilings;
};

/* The offsets at local time 0 that fit one drift, and when the bounds are that set them. */
struct room {
    struct bound floor;
    struct bound ceiling;
};

struct line {
    double drift;
    double offset_ns;
};

struct fit {
    const struct corridor *corridor;
    const struct clock *clock;
    double *offsets_ns;
    double error_ns;
    double last_error_ns; /* Of the stretch before. */
};

static struct bound find_tightest(struct bounds bounds, double drift, double sign)
{
    struct bound tightest = {0, -sign * INFINITY};

    for (const struct bound *bound = bounds.first; bound != bounds.end; bound++) {
        double offset_ns = bound->offset_ns - drift * bound->local_ns;

        if (sign * offset_ns > sign * tightest.offset_ns)
            tightest = (struct bound){bound->local_ns, offset_ns};
    }
    return tightest;
}

static struct room find_room(const struct stretch *stretch, double drift)
{
    return (struct room){find_tightest(stretch->floors, drift, 1),
                         find_tightest(stretch->ceilings, drift, -1)};
}

static double width_ns(struct room room)
{
    return room.ceiling.offset_ns - room.floor.offset_ns;
}

/* What a search for a drift asks. Each holds on one side of the answer, and not on the other. */
enum question {
    ROOM_WIDENS,
    ROOM_IS_LEFT,  /* At least a given width. */
    CEILING_RISES, /* At a given time. */
    FLOOR_FALLS,
};

static double bisect(const struct stretch *stretch, enum question question, double given_ns,
                     double yes, double no)
{
    for (int i = 0; i < BISECTIONS; i++) {
        double drift = (yes + no) / 2;
        struct room room = find_room(stretch, drift);
        const bool answers[] = {
            [ROOM_WIDENS] = room.floor.local_ns > room.ceiling.local_ns,
            [ROOM_IS_LEFT] = width_ns(room) >= given_ns,
            [CEILING_RISES] = given_ns > room.ceiling.local_ns,
            [FLOOR_FALLS] = given_ns < room.floor.local_ns,
        };

        *(answers[question] ? &yes : &no) = drift;
    }
    return yes;
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static double find_median_hint_ns(const bound_list *hints, double drift)
{
    ARRAY(double) offsets_ns = {0};

    array_for_each(hint, hints)
        array_append(&offsets_ns, hint->offset_ns - drift * hint->local_ns);
    array_sort(&offsets_ns, compare_doubles);

    double median_ns = *array_at(&offsets_ns, offsets_ns.count / 2);
    array_finish(&offsets_ns);
    return median_ns;
}

/* It is negative inside. */
static double find_miss_ns(struct room room, double offset_ns)
{
    return MAX(room.floor.offset_ns - offset_ns, offset_ns - room.ceiling.offset_ns);
}

/* A wide room comes from ranks that wait, and its middle would share out their waits. */
static double choose_offset_ns(const struct corridor *corridor, struct room room, double drift)
{
    double middle_ns = (room.floor.offset_ns + room.ceiling.offset_ns) / 2;
    bool has_hint = corridor->hints.count && width_ns(room) > ROUND_TRIP_NS;
    double hint_ns = has_hint ? find_median_hint_ns(&corridor->hints, drift) : middle_ns;
    double wanted_ns = corridor->wall_ns;

    if (width_ns(room) <= NARROW_NS)
        return find_miss_ns(room, hint_ns) <= -CLEARANCE_NS ? hint_ns : middle_ns;
    if (has_hint && (corridor->wall_is_rough || find_miss_ns(room, wanted_ns) > 0))
        wanted_ns = hint_ns;
    else if (find_miss_ns(room, wanted_ns) > width_ns(room))
        return middle_ns;
    if (find_miss_ns(room, wanted_ns) <= 0)
        return wanted_ns;
    return MAX(MIN(wanted_ns, room.ceiling.offset_ns - CLEARANCE_NS),
               room.floor.offset_ns + CLEARANCE_NS);
}

/* How far from a line, at some time, any other can be that fits with a drift in this range. */
static double find_error_ns(const struct stretch *stretch, struct line line, double local_ns,
                            double slowest, double fastest)
{
    double own_ns = line.offset_ns + line.drift * local_ns;
    double high = bisect(stretch, CEILING_RISES, local_ns, slowest, fastest);
    double low = bisect(stretch, FLOOR_FALLS, local_ns, slowest, fastest);

    return MAX(find_room(stretch, high).ceiling.offset_ns + high * local_ns - own_ns,
               own_ns - find_room(stretch, low).floor.offset_ns - low * local_ns);
}

static const struct bound *find_from(struct bounds bounds, double local_ns)
{
    const struct bound *bound = bounds.first;

    while (bound != bounds.end && bound->local_ns < local_ns)
        bound++;
    return bound;
}

/* Cuts off the pieces before `end`, and returns them. */
static struct stretch take_front(const struct fit *fit, struct stretch *stretch, uint32_t end)
{
    double end_ns = end < stretch->end ? end * clock_piece_ns(fit->clock) : INFINITY;
    struct stretch front = *stretch;

    front.end = stretch->first = end;
    front.floors.end = stretch->floors.first = find_from(stretch->floors, end_ns);
    front.ceilings.end = stretch->ceilings.first = find_from(stretch->ceilings, end_ns);
    return front;
}

/* A line that barely fits a wandering clock is not thereby exact: a round trip stays unknown. */
static double find_round_trip_ns(const struct fit *fit, struct stretch stretch, double drift)
{
    double least_ns = INFINITY;

    while (stretch.first < stretch.end) {
        struct stretch piece = take_front(fit, &stretch, stretch.first + 1);

        least_ns = MIN(least_ns, fabs(width_ns(find_room(&piece, drift))));
    }
    return isfinite(least_ns) ? least_ns : 0;
}

static void draw(struct fit *fit, const struct stretch *stretch, struct line line, double error_ns)
{
    double before_ns = fit->offsets_ns[stretch->first];
    double shift_ns = 0;

    for (uint32_t i = stretch->first; i <= stretch->end; i++)
        fit->offsets_ns[i] = line.offset_ns + line.drift * i * clock_piece_ns(fit->clock);
    /* Two lines meet half way. */
    if (stretch->first > 0)
        shift_ns = (before_ns - fit->offsets_ns[stretch->first]) / 2;
    fit->offsets_ns[stretch->first] += shift_ns;
    fit->error_ns = MAX(fit->error_ns, MAX(error_ns, fit->last_error_ns) + fabs(shift_ns));
    fit->last_error_ns = error_ns;
}

/* Returns the end of a piece that has floors and ceilings on both sides, or 0. */
static uint32_t find_middle(const struct fit *fit, const struct stretch *stretch)
{
    double first_ns = MAX(stretch->floors.first->local_ns, stretch->ceilings.first->local_ns);
    double last_ns = MIN(stretch->floors.end[-1].local_ns, stretch->ceilings.end[-1].local_ns);
    double share;
    uint32_t middle = clock_find_piece(fit->clock, (first_ns + last_ns) / 2, &share);

    middle += share >= 0.5;

    double middle_ns = middle * clock_piece_ns(fit->clock);
    return middle > stretch->first && middle < stretch->end && first_ns < middle_ns &&
                   middle_ns <= last_ns
               ? middle
               : 0;
}

/* Goes from the drift with the most room toward another, for as long as that leaves enough. */
static double approach_drift(const struct stretch *stretch, double best, double wanted,
                             double enough_ns)
{
    if (width_ns(find_room(stretch, wanted)) >= enough_ns)
        return wanted;
    return bisect(stretch, ROOM_IS_LEFT, enough_ns, best, wanted);
}

static void fit_stretch(struct fit *fit, struct stretch stretch)
{
    double steady = fit->corridor->steady_drift;
    struct line line = {bisect(&stretch, ROOM_WIDENS, 0, steady - DRIFT_MAX, steady + DRIFT_MAX),
                        0};
    double widest_ns = width_ns(find_room(&stretch, line.drift));
    uint32_t middle = widest_ns < 0 ? find_middle(fit, &stretch) : 0;

    if (middle) {
        fit_stretch(fit, take_front(fit, &stretch, middle));
        fit_stretch(fit, stretch);
        return;
    }

    double slowest = bisect(&stretch, ROOM_IS_LEFT, 0, line.drift, steady - DRIFT_MAX);
    double fastest = bisect(&stretch, ROOM_IS_LEFT, 0, line.drift, steady + DRIFT_MAX);
    double wanted = widest_ns <= NARROW_NS ? steady : fit->corridor->wall_drift;
    /* Where messages are close, a wall clock has no say, since it may be the one that is wrong. */
    if (fastest - slowest > NARROW_DRIFT)
        line.drift = approach_drift(&stretch, line.drift, MAX(MIN(wanted, fastest), slowest),
                                    MIN(2 * CLEARANCE_NS, widest_ns));
    line.offset_ns = choose_offset_ns(fit->corridor, find_room(&stretch, line.drift), line.drift);

    double error_ns = MAX(-widest_ns, find_round_trip_ns(fit, stretch, line.drift));
    const uint32_t ends[] = {stretch.first, stretch.end};
    for (size_t i = 0; i < LENGTH(ends); i++) {
        double end_ns = ends[i] * clock_piece_ns(fit->clock);

        error_ns = MAX(error_ns, find_error_ns(&stretch, line, end_ns, slowest, fastest));
    }
    draw(fit, &stretch, line, error_ns);
}

static int compare_bounds(const void *left, const void *right)
{
    return COMPARE(((const struct bound *)left)->local_ns, ((const struct bound *)right)->local_ns);
}

static struct bounds sort_bounds(bound_list *list)
{
    array_sort(list, compare_bounds);
    return list->count ? (struct bounds){list->items, list->items + list->count}
                       : (struct bounds){0};
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through the fit. */
double corridor_fit(struct corridor *corridor, const struct clock *clock, double *offsets_ns)
{
    struct fit fit = {corridor, clock, offsets_ns, 0, 0};
    struct stretch whole = {0, clock->piece_count, sort_bounds(&corridor->floors),
                            sort_bounds(&corridor->ceilings)};
    double drift = corridor->wall_drift;

    if (corridor->floors.count && corridor->ceilings.count)
        fit_stretch(&fit, whole);
    else
        draw(&fit, &whole,
             (struct line){drift, choose_offset_ns(corridor, find_room(&whole, drift), drift)},
             INFINITY);
    return fit.error_ns;
}

void corridor_finish(struct corridor *corridor)
{
    array_finish(&corridor->floors);
    array_finish(&corridor->ceilings);
    array_finish(&corridor->hints);
}
