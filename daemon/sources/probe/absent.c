/* Stands in the place of the source of --probe, in a build without libbpf. */
#include "daemon/recorder.h"

enum source_state daemon_probe_uprobes(struct error *reason)
{
    error_set(reason, 0, "--probe needs a perfd that is built with -Dbpf");
    return SOURCE_OFF;
}

static void *absent_start(struct recorder *recorder)
{
    struct error reason;

    if (recorder->options->sources & 1U << SOURCE_PROBE)
        recorder_set_source(recorder, SOURCE_PROBE, daemon_probe_uprobes(&reason), reason.text);
    return NULL;
}

const struct source_type probe_source = {.start = absent_start};
