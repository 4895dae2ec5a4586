/* The state of the source of OpenMP's constructs. They come through the agents' segments. */
#include <string.h>

#include "daemon/recorder.h"

static void openmp_snapshot(void *state)
{
    struct recorder *recorder = state;
    Perfd__V1__Source *row = recorder->source_rows[SOURCE_OPENMP];
    const Perfd__V1__Fact *runtime =
        ledger_find(&recorder->ledger, LEDGER_FACTS, OPENMP_FACT, strlen(OPENMP_FACT));
    enum source_state source_state = SOURCE_ON;
    const char *reason = "";

    if (!(recorder->options->sources & 1U << SOURCE_OPENMP))
        return;
    if (!runtime) {
        source_state = SOURCE_OFF;
        reason = recorder->node->attached_ns
                     ? "the job was started without perfd, or has run no OpenMP construct"
                     : "no process ran an OpenMP construct that perfd can see; that takes libgomp "
                       "as a shared library, or a runtime whose OMPT is on and has no other tool";
    } else if (text_after(runtime->value, OPENMP_GOMP)) {
        source_state = SOURCE_FALLBACK;
        reason = "libgomp has no OMPT, so loops show only as their regions and barriers; LLVM's "
                 "libomp tells more";
    }
    if (strcmp(row->reason, reason) != 0) {
        recorder_set_source(recorder, SOURCE_OPENMP, source_state, reason);
        row->unremarkable = source_state != SOURCE_ON;
    }
}

const struct source_type openmp_source = {
    .snapshot = openmp_snapshot,
};
