/* What ps, pgrep and killall see of a forked process. */
#include "shared/util/title.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "shared/util/file.h"
#include "shared/util/macros.h"

void title_set(const char *name, const char *kept)
{
    char *line = program_invocation_name;
    size_t size = 0;

    prctl(PR_SET_NAME, name);

    char *current = file_read("/proc/self/cmdline", 4 * MIB, &size);
    /* The two differ if the program was started through the loader. */
    if (current && size > 0 && strcmp(current, line) == 0) {
        size = kept ? (size_t)(kept - line) : size;
        memset(line, 0, size);
        memcpy(line, name, strnlen(name, size - 1));
    }
    free(current);
}
