/* Finds the agent's libraries, and has the loader bring them into the job. */
#include "cli/launch/libraries.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/text.h"

/* The loader splits LD_PRELOAD at the first two and expands the third, and nothing escapes them. */
#define UNLOADABLE_CHARACTERS " :$"

/* From the programs' folder to the core's, in the build tree. */
#define AGENT_FROM_PROGRAMS "../agent"

/* Each is also listed in agent/preload/populate. */
static const struct preloaded_module {
    const char *file;
    const char *absence; /* Why it may be missing. */
    bool goes_first;     /* It wraps what the job's own preloaded libraries may define. */
} preloaded_modules[SOURCE_COUNT] = {
    [SOURCE_HEAP] = {.file = "libperfd-heap.so", .goes_first = true},
    [SOURCE_MPI] = {.file = LIBRARY_MPI,
                    .absence = "perfd was built with no MPI; see `perfd doctor`"},
    [SOURCE_PROBE] = {.file = "libperfd-probe.so"},
    [SOURCE_IO] = {.file = LIBRARY_IO},
    [SOURCE_OPENMP] = {.file = LIBRARY_OPENMP},
};

static bool has_file(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    bool found = access(path, R_OK) == 0;

    free(path);
    return found;
}

static char *find_core_folder(const char *programs, const char *step)
{
    char *path = text_format("%s/%s", programs, step);
    char *folder = has_file(path, LIBRARY_CORE) ? realpath(path, NULL) : NULL;

    free(path);
    return folder;
}

int libraries_init(struct libraries *libraries, struct error *error)
{
    char *programs = realpath("/proc/self/exe", NULL);
    int result = 0;

    *libraries = (struct libraries){0};
    if (!programs)
        return error_set(error, ENOENT, "cannot find perfd's own folder; is /proc mounted?");
    programs[basename(programs) - 1 - programs] = '\0';

    libraries->core_folder = find_core_folder(programs, LIBDIR_FROM_BINDIR);
    libraries->is_installed = libraries->core_folder != NULL;
    if (!libraries->is_installed)
        libraries->core_folder = find_core_folder(programs, AGENT_FROM_PROGRAMS);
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
}

char *libraries_find(const struct libraries *libraries, const char *module, const char *file)
{
    if (!libraries->core_folder)
        return NULL;

    char *path = text_format("%s/%s/%s", libraries->core_folder,
                             libraries->is_installed ? "perfd" : module, file);
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

bool libraries_have(const struct libraries *libraries, const char *module, const char *file)
{
    char *path = libraries_find(libraries, module, file);
    bool found = path != NULL;

    free(path);
    return found;
}

int libraries_check_source(const struct libraries *libraries, enum source_id id,
                           struct error *error)
{
    const struct preloaded_module *module = &preloaded_modules[id];

    if (!module->file || libraries_have(libraries, source_name(id), module->file))
        return 0;
    if (module->absence)
        return error_set(error, ENOENT, "%s", module->absence);
    return error_set(error, ENOENT, "%s is missing; install perfd again", module->file);
}

bool libraries_are_preloaded(void)
{
    const char *list = getenv("LD_PRELOAD");

    return list && strstr(list, LIBRARY_CORE);
}

/* Adds to a variable that is a list with colons, unless `sign` shows that it was done before. */
static void add_once(const char *variable, const char *sign, const char *entry, bool goes_first)
{
    const char *old = getenv(variable);

    if (old && strstr(old, sign))
        return;

    char *value = !old || !*old ? text_copy(entry)
                  : goes_first  ? text_format("%s:%s", entry, old)
                                : text_format("%s:%s", old, entry);
    setenv(variable, value, 1);
    free(value);
}

/* Most go last, since the job's own allocator or sanitizer may have to be first. */
static void preload(const struct libraries *libraries, const char *path, bool goes_first)
{
    const char *name = basename(path);
    char *folder = text_format("%s/%s", libraries->core_folder,
                               libraries->is_installed ? "perfd/preload" : "preload");
    char *by_platform = text_format("%s/$PLATFORM/%s", folder, name);

    add_once("LD_PRELOAD", name, has_file(folder, name) ? by_platform : path, goes_first);
    free(by_platform);
    free(folder);
}

void libraries_preload(const struct libraries *libraries, uint32_t sources)
{
    char *path = text_format("%s/" LIBRARY_CORE, libraries->core_folder);

    preload(libraries, path, false);
    free(path);
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        const char *file = sources & 1U << id ? preloaded_modules[id].file : NULL;

        path = file ? libraries_find(libraries, source_name(id), file) : NULL;
        if (path)
            preload(libraries, path, preloaded_modules[id].goes_first);
        free(path);
    }
    /* ASan will not start behind a preloaded library, though these replace nothing that it does. */
    add_once("ASAN_OPTIONS", "verify_asan_link_order", "verify_asan_link_order=0", false);
}
