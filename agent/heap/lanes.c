/* Handing out lanes. */
#include "agent/heap/lanes.h"

#include <string.h>

#include "agent/heap/room.h"
#include "agent/system.h"
#include "shared/segment/layout.h"

static struct lane *_Atomic lanes[SEGMENT_SLOTS_MAX];

static struct lane *add_lane(size_t index)
{
    struct lane *lane = room_map(sizeof(*lane));

    if (!lane)
        return NULL;
    lane->is_taken = true;
    for (; index < LENGTH(lanes); index++) {
        if (atomic_compare_exchange_strong(&lanes[index], &(struct lane *){NULL}, lane))
            return lane;
    }
    room_unmap(lane, sizeof(*lane));
    return NULL;
}

static struct lane *find_lane(void)
{
    for (size_t i = 0; i < LENGTH(lanes); i++) {
        struct lane *lane = lanes[i];

        if (!lane)
            return add_lane(i);
        if (!lane->is_taken && !atomic_exchange(&lane->is_taken, true))
            return lane;
    }
    return NULL;
}

struct lane *lanes_take(void)
{
    struct lane *lane = find_lane();
    int32_t tid = (int32_t)syscall(SYS_gettid);

    if (!lane)
        return NULL;
    /* So each place is looked up anew, and learns that it has a second thread. */
    if (lane->tid && lane->tid != tid) {
        memset(lane->readable_pages, 0, sizeof(lane->readable_pages));
        memset(lane->recent_places, 0, sizeof(lane->recent_places));
    }
    lane->tid = tid;
    return lane;
}

void lanes_release(struct lane *lane)
{
    lane->is_taken = false;
}

void lanes_forget(void)
{
    for (size_t i = 0; i < LENGTH(lanes) && lanes[i]; i++)
        room_unmap(atomic_exchange(&lanes[i], NULL), sizeof(struct lane));
}
