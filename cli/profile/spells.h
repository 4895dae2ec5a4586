/* The scheduler's data: its totals, its replay for a window, and each region's time on a CPU. */
#pragma once

#include "cli/profile/replay.h"

void spells_link(struct profile *profile, struct file *file, const struct rows *rows);

void spells_read(struct profile *profile, struct file *file, const Perfd__V1__SchedChunk *chunk,
                 void (*take)(void *context, const struct timeline_spell *entry), void *context);

/* Adds an entry to the profile's spells. `indexes` is kept between calls. */
void spells_replay(struct profile *profile, const struct window *window, struct map *indexes,
                   const struct timeline_spell *entry);

/*
 * The recording has the time on a CPU by thread alone. A path's part of it is its own time less
 * what it spent off a CPU. Adds those parts to a list, as running spells with no CPU.
 */
void spells_divide_running(const struct profile *profile, spell_list *parts);

static inline bool spell_is_stolen(const struct spell *spell)
{
    return spell->state == SPELL_RUNNABLE && spell->subject != PROFILE_NONE;
}
