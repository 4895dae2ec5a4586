/* Lends out lists of a team's workers. */
#include "agent/openmp/team.h"

#include <errno.h>
#include <sys/mman.h>

#define TEAM_COUNT (1U << TEAM_BITS)
#define TEAM_SIZE_MAX SEGMENT_SLOTS_MAX
/* A recursion of regions, most of which get one thread, must not take them all. */
#define HELD_MAX 8

static struct {
    _Atomic bool is_taken;
    struct openmp_end **workers; /* By their number in the team, less 1. */
} teams[TEAM_COUNT];

/* A thread comes back to the same one, in which its workers then have nothing to change. */
static AGENT_THREAD_LOCAL uint16_t last_team;
static AGENT_THREAD_LOCAL uint16_t held_count;

static bool has_list(uint32_t team)
{
    if (LIKELY(teams[team].workers))
        return true;

    int saved_errno = errno;
    void *list = mmap(NULL, TEAM_SIZE_MAX * sizeof(struct openmp_end *), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    teams[team].workers = list == MAP_FAILED ? NULL : list;
    return list != MAP_FAILED;
}

uint32_t team_take(void)
{
    for (uint32_t step = 0; step < TEAM_COUNT && held_count < HELD_MAX; step++) {
        uint32_t team = step ? step : last_team;

        if (!team || teams[team].is_taken || atomic_exchange(&teams[team].is_taken, true))
            continue;
        if (!has_list(team)) {
            teams[team].is_taken = false;
            break;
        }
        if (held_count++ == 0)
            last_team = (uint16_t)team;
        return team;
    }
    return 0;
}

void team_give_back(uint32_t team)
{
    if (!team)
        return;
    held_count--;
    atomic_store_explicit(&teams[team].is_taken, false, memory_order_release);
}

bool team_join(uint32_t team, uint32_t number)
{
    struct openmp_end *end = perfd_module_join_team();

    if (!team || number > TEAM_SIZE_MAX)
        return false;
    if (teams[team].workers[number - 1] != end)
        teams[team].workers[number - 1] = end;
    return true;
}

void team_end(uint32_t team, uint32_t size)
{
    if (team && size > 1)
        perfd_module_end_team(teams[team].workers, MIN(size - 1, TEAM_SIZE_MAX));
}
