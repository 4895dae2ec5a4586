/* Stands for the exporter in a build without the OTF2 library. */
#include <errno.h>

#include "cli/export/otf2/entry.h"

const char *otf2_version(struct error *error)
{
    error_set(error, ENOTSUP,
              "this perfd was built without the OTF2 library; install version 3 of that, and build "
              "perfd with -Dotf2=enabled");
    return NULL;
}

int otf2_write(struct export *export UNUSED, struct error *error)
{
    otf2_version(error);
    return -ENOTSUP;
}
