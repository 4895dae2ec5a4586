/* Sentences about a recording. Each function appends its own, if there is anything to say. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/render/table.h"

void notes_add(text_list *notes, const char *format, ...) PRINTF_LIKE(2);

/* Files that are cut, damaged or unreadable, or whose daemon ended early. */
void notes_on_damage(const struct profile *profile, text_list *notes);

/* Ranks that no file has. */
void notes_on_missing_ranks(const struct profile *profile, text_list *notes);

/* Files that are still being written, and ranks that no file has. */
void notes_on_unfinished(const struct profile *profile, text_list *notes);

/* Which process made the job fail, and where it was. */
void notes_on_failure(const struct profile *profile, text_list *notes);

/* Where the signal that ended the job usually comes from. */
void notes_on_signal(const struct profile *profile, text_list *notes);

/* How to get names, if much of the time is in code that has none. */
void notes_on_names(const struct profile *profile, text_list *notes);

/* What one source could not tell, or lost. */
void notes_on_source(const struct profile *profile, const char *name, text_list *notes);

/* What was not collected, or was thinned, dropped or misused. */
void notes_on_collection(const struct profile *profile, text_list *notes);
/* The same, without what every job of a user who is not root would be told. */
void notes_on_surprises(const struct profile *profile, text_list *notes);

/* How well the clocks of several hosts are aligned. The pairing is null if no analysis ran. */
void notes_on_clocks(const struct profile *profile, const struct pairing *pairing,
                     text_list *notes);

/* What perfd itself cost. */
void notes_on_cost(const struct profile *profile, text_list *notes);
