/* The findings about MPI: uneven ranks, ranks that take turns at waiting, and MPI's own time. */
#include <string.h>

#include "cli/analysis/efficiency.h"
#include "cli/analysis/laggards.h"
#include "cli/render/words.h"
#include "cli/views/judge.h"
#include "shared/util/memory.h"

#define RANKS_NAMED_MAX 3

/* The least share of all ranks' time, and the least time of a rank, that is worth a finding. */
#define IMBALANCE_SHARE_MIN 0.05
#define WAITING_SHARE_MIN 0.2
#define COMMUNICATION_SHARE_MIN 0.3
/* An analysis that paired less than this says too little. */
#define COVERAGE_MIN 0.5
/* MPI libraries poll, so ranks that run for less of their time have probably lacked cores. */
#define RUNNING_SHARE_MIN 0.6
#define SMALL_MESSAGE_BYTES (8 * KIB)

struct judge {
    const struct profile *profile;
    const struct analysis *analysis;
    struct efficiency efficiency;
    const struct hindrance *hindrance;
    finding_list *findings;
};

/* `rank_ns` is the mean over the ranks. */
static bool matters(const struct judge *judge, uint64_t rank_ns, double share_min)
{
    return rank_ns >= FINDING_COST_MIN_NS &&
           (double)rank_ns >= share_min * (double)judge->efficiency.runtime_ns;
}

static bool lacks_cores(const struct judge *judge)
{
    return (double)judge->efficiency.cpu_ns < RUNNING_SHARE_MIN * (double)judge->efficiency.life_ns;
}

/* For time in MPI, which sharing cores inflates more than any flaw of the program does. */
static const char *advise(const struct judge *judge, const char *advice)
{
    return lacks_cores(judge)
               ? "The ranks were often not running, so first check that each has a core of its own."
               : advice;
}

static const char *name_at(const struct judge *judge, uint32_t place)
{
    return judge->profile->names.items[judge->analysis->places.nodes.items[place].name].text;
}

static uint32_t parent_of(const struct judge *judge, uint32_t place)
{
    return judge->analysis->places.nodes.items[place].parent;
}

/* "halo_exchange (MPI_Waitall)". Allocated, like the next two. */
static char *spell_call(const struct judge *judge, uint32_t place)
{
    if (!parent_of(judge, place))
        return text_copy(name_at(judge, place));

    char *caller = words_shorten(name_at(judge, parent_of(judge, place)), FINDING_NAME_WIDTH);
    char *text = text_format("%s (%s)", caller, name_at(judge, place));
    free(caller);
    return text;
}

/* "in compute_forces". */
static char *spell_cause(const struct judge *judge, uint32_t place)
{
    uint32_t name = judge->analysis->places.nodes.items[place].name;
    bool slept = name == NAME_NOT_RUNNING;

    place = slept ? parent_of(judge, place) : place;
    if (!place || judge->analysis->places.nodes.items[place].name == NAME_UNKNOWN)
        return text_copy(slept ? "while not running" : "in its own code");

    char *function = words_shorten(name_at(judge, place), FINDING_NAME_WIDTH);
    char *text = text_format("%sin %s", slept ? "while not running, " : "", function);
    free(function);
    return text;
}

/* "rank 3", "ranks 1 and 3", or "12 ranks". */
static char *spell_ranks(const int32_t *ranks, size_t count)
{
    if (count == 1)
        return text_format("rank %d", ranks[0]);
    if (count == 2)
        return text_format("ranks %d and %d", ranks[0], ranks[1]);
    if (count == RANKS_NAMED_MAX)
        return text_format("ranks %d, %d and %d", ranks[0], ranks[1], ranks[2]);
    return text_format("%s ranks", words_count(count).text);
}

/* The waits that some ranks caused, or all waits. */
struct waiters {
    number_list ranks;
    uint64_t wait_ns;
    uint32_t place; /* Where they waited most. */
    uint64_t place_ns;
};

static struct waiters find_waiters(const struct judge *judge, const struct laggards *laggards)
{
    uint64_t *by_place = memory_new(judge->analysis->places.nodes.count, sizeof(*by_place));
    struct waiters waiters = {0};
    struct map seen = {0};

    array_for_each(wait, &judge->analysis->waits) {
        if (laggards && !numbers_contain(&laggards->ranks, wait->cause_rank))
            continue;
        /* Laggards also wait for each other, but it is the rest whom they hold up. */
        if (laggards && laggards->ranks.count < judge->efficiency.rank_count &&
            numbers_contain(&laggards->ranks, wait->rank))
            continue;
        if (!map_put(&seen, &wait->rank, sizeof(wait->rank))->number++)
            array_append(&waiters.ranks, wait->rank);
        waiters.wait_ns += wait->wait_ns;
        by_place[wait->place] += wait->wait_ns;
        if (by_place[wait->place] > waiters.place_ns) {
            waiters.place = wait->place;
            waiters.place_ns = by_place[wait->place];
        }
    }
    array_sort(&waiters.ranks, numbers_compare);
    map_finish(&seen);
    free(by_place);
    return waiters;
}

/* Returns null if the rank was late by its own work, or the scheduler's data does not tell. */
static const char *advise_by_state(const struct judge *judge, int32_t rank)
{
    static const char *const advice[OCCUPATION_COUNT + 1] = {
        [OCCUPATION_QUEUE] =
            "The cause is not its work: it waited for a CPU, and --view noise says who had it.",
        [OCCUPATION_SLEEP] = "It was asleep: look for sleeps, locks, pipes or sockets.",
        [OCCUPATION_IO] = "It waited for a disk or file system: read and write less there.",
        [OCCUPATION_BLOCKED] = "It was blocked: look for sleeps, locks or I/O.",
    };

    return advice[hindrance_explain(judge->profile, judge->hindrance, rank)];
}

static const char *advise_laggards(const struct judge *judge, const struct laggards *laggards)
{
    uint32_t name = judge->analysis->places.nodes.items[laggards->place].name;
    const char *by_state = advise_by_state(judge, laggards->worst_rank);

    if (judge->profile->names.items[name].kind == PERFD__V1__SITE__KIND__MPI)
        return advise(judge, "Spread the data of that call more evenly, or move less.");
    if (by_state)
        return by_state;
    if (name == NAME_NOT_RUNNING)
        return "Look for sleeps, I/O, or ranks that share a core.";
    return "Spread that work more evenly, or make it shorter.";
}

/* Returns false if they held up only each other. */
static bool tell_of_laggards(const struct judge *judge, const struct laggards *laggards)
{
    struct waiters waiters = find_waiters(judge, laggards);
    size_t count = waiters.ranks.count;

    if (count == 0)
        return false;

    bool is_one = laggards->ranks.count == 1;
    char *who = spell_ranks(waiters.ranks.items, count);
    char *where = spell_call(judge, waiters.place);
    char *whom = spell_ranks(laggards->ranks.items, laggards->ranks.count);
    char *why = spell_cause(judge, laggards->place);
    bool is_spread = waiters.place_ns < waiters.wait_ns / 10 * 9;
    char *text = text_format("%s waited %s%s%sin %s%s for %s, which %s held up %s. %s", who,
                             words_time(waiters.wait_ns / count).text, count > 1 ? " each" : "",
                             is_spread ? ", most of all " : " ", where, is_spread ? "," : "", whom,
                             is_one ? "was" : "were", why, advise_laggards(judge, laggards));

    text[0] = (char)(text[0] == 'r' ? 'R' : text[0]);
    *array_push(judge->findings) =
        (struct finding){"imbalance", text, laggards->wait_ns / (judge->efficiency.rank_count - 1),
                         laggards->worst_rank, "waits"};
    array_finish(&waiters.ranks);
    free(who);
    free(where);
    free(whom);
    free(why);
    return true;
}

static void tell_of_waiting(const struct judge *judge, uint64_t rank_ns)
{
    struct waiters waiters = find_waiters(judge, NULL);
    char *where = spell_call(judge, waiters.place);
    char *why = spell_cause(judge, judge->analysis->causes.items[0].place);

    *array_push(judge->findings) = (struct finding){
        "waiting",
        text_format(
            "The ranks take turns at waiting for each other, for %s each and most of all in "
            "%s; the late one was most often held up %s. %s",
            words_time(rank_ns).text, where, why,
            advise(judge, "Synchronise less often, or overlap messages with work.")),
        rank_ns, -1, "waits"};
    array_finish(&waiters.ranks);
    free(where);
    free(why);
}

/* A rank's mean time in MPI, without its start and end, that this much waiting leaves over. */
static uint64_t communication_ns(const struct judge *judge, uint64_t waited_ns)
{
    const struct efficiency *efficiency = &judge->efficiency;
    uint64_t stranded_ns = 0;

    /* A call that never ended was waiting for a rank that died or hung. */
    array_for_each(position, &judge->profile->positions) {
        if (profile_path_is_mpi(judge->profile, position->origin.path))
            stranded_ns = MAX(stranded_ns, position->inside_ns);
    }
    return subtract_capped(efficiency->runtime_ns - efficiency->useful_mean_ns,
                           add_capped(waited_ns, stranded_ns));
}

static const char *find_longest_call(const struct profile *profile)
{
    uint64_t *by_name = memory_new(profile->names.count, sizeof(*by_name));
    uint32_t longest = NAME_UNKNOWN;

    array_for_each(call, &profile->measures.calls) {
        uint32_t name = profile->paths.nodes.items[call->origin.path].name;
        const char *text = profile->names.items[name].text;

        if (profile_path_is_mpi(profile, call->origin.path) && !text_after(text, "MPI_Init") &&
            strcmp(text, "MPI_Finalize") != 0 &&
            (by_name[name] += call->total_ns) > by_name[longest])
            longest = name;
    }
    free(by_name);
    return profile->names.items[longest].text;
}

static void tell_of_communication(const struct judge *judge, uint64_t rank_ns)
{
    const struct efficiency *efficiency = &judge->efficiency;
    const char *call = find_longest_call(judge->profile);
    uint64_t count = 0;
    uint64_t bytes = 0;

    array_for_each(traffic, &judge->profile->measures.traffic) {
        count += traffic_is_sent(traffic) ? traffic->count : 0;
        bytes += traffic_is_sent(traffic) ? traffic->bytes : 0;
    }
    bytes /= MAX(count, 1);

    const char *advice =
        text_after(call, "MPI_Test") || strcmp(call, "MPI_Iprobe") == 0 ? "Poll less often."
        : text_after(call, "MPI_File") ? "Read and write less, or in larger pieces."
        : bytes < SMALL_MESSAGE_BYTES  ? "Combine them into fewer, or give each rank more work."
                                       : "Send less, or overlap the transfers with work.";
    *array_push(judge->findings) = (struct finding){
        "communication",
        text_format("MPI itself takes %s of the run, beyond %s, with %s operations of %s on "
                    "average and most of all in %s. %s",
                    words_percent((double)rank_ns / (double)efficiency->runtime_ns).text,
                    judge->analysis ? "waiting for late ranks" : "what uneven work explains",
                    words_count(count).text, words_bytes(bytes).text, call, advise(judge, advice)),
        rank_ns, -1, "mpi"};
}

static void judge_waits(const struct judge *judge)
{
    size_t rank_count = judge->efficiency.rank_count;
    laggards_list groups = {0};
    uint64_t all_ns = 0;

    array_for_each(cause, &judge->analysis->causes)
        all_ns += cause->time_ns;

    uint64_t rest_ns = all_ns;
    laggards_find(judge->analysis, rank_count, &groups);
    array_for_each(group, &groups) {
        if (matters(judge, group->wait_ns / rank_count, IMBALANCE_SHARE_MIN) &&
            tell_of_laggards(judge, group))
            rest_ns -= group->wait_ns;
    }
    laggards_finish(&groups);
    rest_ns /= rank_count;

    /* Where the two matter only together, the larger stands for them. */
    uint64_t own_ns = communication_ns(judge, all_ns / rank_count);
    bool both_matter = matters(judge, rest_ns + own_ns, COMMUNICATION_SHARE_MIN);
    if (matters(judge, rest_ns, WAITING_SHARE_MIN) || (both_matter && rest_ns > own_ns))
        tell_of_waiting(judge, rest_ns);
    if (matters(judge, own_ns, COMMUNICATION_SHARE_MIN) || (both_matter && own_ns >= rest_ns))
        tell_of_communication(judge, own_ns);
}

static void judge_balance(const struct judge *judge)
{
    const struct efficiency *efficiency = &judge->efficiency;
    uint64_t excess_ns = efficiency->useful_max_ns - efficiency->useful_mean_ns;

    if (matters(judge, excess_ns, IMBALANCE_SHARE_MIN))
        *array_push(judge->findings) =
            (struct finding){"imbalance",
                             text_format("Rank %d is outside MPI for %s longer than the mean, and "
                                         "the others wait for it. %s",
                                         efficiency->busiest_rank, words_time(excess_ns).text,
                                         advise_by_state(judge, efficiency->busiest_rank)
                                             ?: "Spread the work more evenly."),
                             excess_ns / (efficiency->rank_count - 1) * efficiency->rank_count,
                             efficiency->busiest_rank, "ranks"};
    if (matters(judge, communication_ns(judge, excess_ns), COMMUNICATION_SHARE_MIN))
        tell_of_communication(judge, communication_ns(judge, excess_ns));
}

void judge_mpi(const struct profile *profile, const struct analysis *analysis,
               const struct hindrance *threads, finding_list *findings)
{
    struct judge judge = {profile, analysis, efficiency_measure(profile), threads, findings};

    if (analysis && analysis_coverage(analysis) < COVERAGE_MIN)
        judge.analysis = NULL;
    if (judge.efficiency.rank_count > 1)
        (judge.analysis ? judge_waits : judge_balance)(&judge);
}
