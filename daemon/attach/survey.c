/* Tells a process's binaries apart by their names and by what they export. */
#include "daemon/attach/survey.h"

#include <string.h>

#include "daemon/symbols/exports.h"
#include "shared/util/text.h"

enum {
    EXPORT_ERRNO = LIBC_FUNCTION_COUNT,
    EXPORT_DLERROR_STATE,
    EXPORT_MALLOC,
    EXPORT_MPI,
    EXPORT_COUNT,
};

void survey_init(struct survey *survey, pid_t pid)
{
    *survey = (struct survey){.pid = pid, .binaries = binary_set_create()};
}

void survey_finish(struct survey *survey)
{
    address_space_finish(&survey->space);
    array_finish(&survey->roles);
    binary_set_destroy(survey->binaries);
}

/* Before glibc 2.34, it came in several files. */
static bool is_libc(const char *name)
{
    static const char *const starts[] = {"libc.so", "libc-2",        "libdl.so",
                                         "libdl-2", "libpthread.so", "libpthread-2"};

    return text_starts_with_any(name, starts, LENGTH(starts));
}

static void note_libc(struct survey *survey, const struct binary *binary,
                      const struct exported_symbol *exports)
{
    array_for_each(mapping, &survey->space.mappings) {
        for (size_t i = 0; mapping->binary == binary && i < LIBC_FUNCTION_COUNT; i++) {
            uint64_t inside = exports[i].offset - mapping->offset;

            if (exports[i].is_found && inside < mapping->end - mapping->start)
                survey->functions[i] = mapping->start + inside;
        }
    }
    if (exports[EXPORT_ERRNO].is_found && exports[EXPORT_DLERROR_STATE].is_found)
        survey->dlerror_distance =
            (int64_t)(exports[EXPORT_DLERROR_STATE].offset - exports[EXPORT_ERRNO].offset);
}

static enum role examine(struct survey *survey, const struct binary *binary)
{
    const char *name = basename(binary_path(binary));
    bool is_library = strstr(name, ".so") != NULL;
    struct exported_symbol exports[EXPORT_COUNT] = {
        [LIBC_DLOPEN].name = "dlopen",   [LIBC_DLERROR].name = "dlerror",
        [LIBC_SYSCALL].name = "syscall", [LIBC_ERRNO_LOCATION].name = "__errno_location",
        [EXPORT_ERRNO].name = "errno",   [EXPORT_DLERROR_STATE].name = "__libc_dlerror_result",
        [EXPORT_MALLOC].name = "malloc", [EXPORT_MPI].name = "PMPI_Init",
    };

    if (is_library && text_after(name, "ld-"))
        return ROLE_FORBIDDEN;
    exports_find(binary, exports, EXPORT_COUNT);
    survey->has_mpi |= is_library && exports[EXPORT_MPI].is_found;
    if (is_libc(name)) {
        note_libc(survey, binary, exports);
        return ROLE_LIBC;
    }
    if (!exports[EXPORT_MALLOC].is_found)
        return ROLE_PLAIN;
    return is_library ? ROLE_FORBIDDEN : ROLE_OWN_ALLOCATOR;
}

int survey_update(struct survey *survey)
{
    int result = address_space_read(&survey->space, survey->binaries, survey->pid);

    array_for_each(mapping, &survey->space.mappings) {
        enum role *role = array_at(&survey->roles, binary_index(mapping->binary));

        if (*role == ROLE_UNSEEN)
            *role = examine(survey, mapping->binary);
    }
    return result;
}
