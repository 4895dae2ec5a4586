/* Stands in the place of the BPF tap, in a build without libbpf. */
#include <errno.h>

#include "daemon/sources/sched/tap.h"

static int absent_probe(struct error *reason)
{
    return error_set(reason, ENOTSUP, "perfd was built without -Dbpf");
}

const struct tap_type bpf_tap = {.probe = absent_probe};
