/* Finds the agent's libraries, and has the loader bring them into the job. */
#include "cli/launch/libraries.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/text.h"

/* The loader splits LD_PRELOAD at the first two and expands the third, and nothing escapes them. */
#define UNLOADABLE_CHARACTERS " :$"

struct layout {
    const char *core; /* From the programs' folder. */
    const char *mpi;  /* These from the core's. */
    const char *preload;
    const char *papi;
    const char *cuda;
};

static const struct layout layouts[] = {
    {LIBDIR_FROM_BINDIR, "perfd", "perfd/preload", "perfd", "perfd"},
    {"../agent", "mpi", "preload", "papi", "cuda"},
};

static bool has_file(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    bool found = access(path, R_OK) == 0;

    free(path);
    return found;
}

static bool try_layout(struct libraries *libraries, const char *programs,
                       const struct layout *layout)
{
    char *path = text_format("%s/%s", programs, layout->core);
    char *folder = has_file(path, LIBRARY_CORE) ? realpath(path, NULL) : NULL;

    free(path);
    if (folder)
        *libraries = (struct libraries){folder, text_format("%s/%s", folder, layout->mpi),
                                        text_format("%s/%s", folder, layout->preload),
                                        text_format("%s/%s", folder, layout->papi),
                                        text_format("%s/%s", folder, layout->cuda)};
    return folder != NULL;
}

int libraries_init(struct libraries *libraries, struct error *error)
{
    char *programs = realpath("/proc/self/exe", NULL);
    int result = 0;

    *libraries = (struct libraries){0};
    if (!programs)
        return error_set(error, ENOENT, "cannot find perfd's own folder; is /proc mounted?");
    programs[basename(programs) - 1 - programs] = '\0';

    for (size_t i = 0; i < LENGTH(layouts) && !try_layout(libraries, programs, &layouts[i]);)
        i++;
    if (!libraries->core_folder)
        result = error_set(error, ENOENT, "%s is missing from %s/%s; install perfd again",
                           LIBRARY_CORE, programs, LIBDIR_FROM_BINDIR);
    else if (strpbrk(libraries->core_folder, UNLOADABLE_CHARACTERS))
        result = error_set(error, EINVAL,
                           "the loader cannot preload from '%s'; move perfd to a path with no "
                           "space, colon or dollar sign",
                           libraries->core_folder);
    free(programs);
    return result;
}

void libraries_finish(struct libraries *libraries)
{
    free(libraries->core_folder);
    free(libraries->mpi_folder);
    free(libraries->preload_folder);
    free(libraries->papi_folder);
    free(libraries->cuda_folder);
}

bool libraries_have_mpi(const struct libraries *libraries, const char *name)
{
    return libraries->mpi_folder && has_file(libraries->mpi_folder, name);
}

bool libraries_are_preloaded(void)
{
    const char *list = getenv("LD_PRELOAD");

    return list && strstr(list, LIBRARY_CORE);
}

/* Adds to a variable that is a list with colons, unless `sign` shows that it was done before. */
static void append_once(const char *variable, const char *sign, const char *entry)
{
    const char *old = getenv(variable);

    if (old && strstr(old, sign))
        return;

    char *value = old && *old ? text_format("%s:%s", old, entry) : text_copy(entry);
    setenv(variable, value, 1);
    free(value);
}

/* It goes last, since the job's own allocator or sanitizer may have to be first. */
static void preload(const struct libraries *libraries, const char *folder, const char *name)
{
    char *path = has_file(libraries->preload_folder, name)
                     ? text_format("%s/$PLATFORM/%s", libraries->preload_folder, name)
                     : text_format("%s/%s", folder, name);

    append_once("LD_PRELOAD", name, path);
    free(path);
}

void libraries_preload(const struct libraries *libraries, bool with_mpi)
{
    preload(libraries, libraries->core_folder, LIBRARY_CORE);
    if (with_mpi)
        preload(libraries, libraries->mpi_folder, LIBRARY_MPI);
    /* ASan will not start behind a preloaded library, though these replace nothing that it does. */
    append_once("ASAN_OPTIONS", "verify_asan_link_order", "verify_asan_link_order=0");
}
