/* Follows each thread from running to blocked to runnable, and hands over each spell that ends. */
#pragma once

#include "daemon/recorder.h"
#include "daemon/sources/sched/event.h"

struct states;

struct states *states_create(struct recorder *recorder);
void states_destroy(struct states *states);

/* Events must come in the order of their times. */
void states_take(struct states *states, const struct sched_event *event);

/* From this time on, no event of the thread is missed. Its first event does the same. */
void states_watch(struct thread *thread, uint64_t time_ns);
/* Ends its last spell, if `end_ns` is not 0, and forgets the thread. */
void states_release(struct states *states, struct thread *thread, uint64_t end_ns);

/* Hands over the spells that still last, as far as this time. */
void states_advance(struct states *states, uint64_t horizon_ns);
/* After a loss of events: what the threads did since their last one is not known. */
void states_reset(struct states *states, uint64_t horizon_ns);

uint64_t states_switch_count(const struct states *states);
