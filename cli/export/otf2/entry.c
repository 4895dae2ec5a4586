/* The exporter's row, which every build has. */
#include "cli/export/otf2/entry.h"

const struct exporter otf2_exporter = {
    .name = "otf2",
    .description = "a folder with an OTF2 trace, for Vampir and Scalasca",
    .shape = EXPORT_FOLDER,
    .options = SELECT_RANK | SELECT_WINDOW,
    .source = "mpi",
    .is_timeline = true,
    .write = otf2_write,
};
