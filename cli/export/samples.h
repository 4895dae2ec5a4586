/* The samples that an export selects, for the formats that have no time axis. */
#pragma once

#include "cli/export/export.h"

typedef ARRAY(struct sample) sample_list;

/* They come from the totals, or with a window from the timeline. The launcher's are left out. */
void export_select_samples(struct export *export, sample_list *samples);

/* Tells the user what was written. */
void export_note_samples(struct export *export, const sample_list *samples);
