/*
 * Finds the CUPTI that suits this process. Whoever asks for libcupti.so.N later gets the copy that
 * is opened here, so the places that belong to the job come before those of the machine.
 */
#include "shared/cuda/finder.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/macros.h"

#define REMEDY "set " CUPTI_ROOT_VARIABLE " to a CUDA Toolkit"

/* From CUDA 13 on, the version is 10000 * major + 100 * minor + patch. Before, it counted up. */
#define VERSION_PER_MAJOR 10000
#define VERSION_OF_11_8 18 /* Which 12.0 and 12.1 report too. */

struct search {
    struct cupti_library *library;
    int driver_major;
    int major; /* That is being looked for. */
    char cupti[PATH_MAX];
    char runtime[PATH_MAX];
};

/* Below the root of a toolkit, a conda or virtual environment, or a folder of wheels. */
static const char *const library_folders[] = {
    "lib/python3*/*-packages/nvidia/cuda_cupti/lib",
    "lib/python3*/*-packages/nvidia/cu1[0-9]/lib",
    "nvidia/cuda_cupti/lib",
    "nvidia/cu1[0-9]/lib",
    "extras/CUPTI/lib64",
    "lib64",
    "lib",
    "targets/*-linux/lib",
    ".",
};

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static bool is_named(const char *path, const char *stem)
{
    const char *name = base_name(path);
    size_t length = strlen(stem);

    return strncmp(name, stem, length) == 0 && (name[length] == '.' || name[length] == '-');
}

static int major_in_name(const char *path)
{
    const char *suffix = strstr(base_name(path), ".so.");

    return suffix ? (int)strtol(suffix + strlen(".so."), NULL, 10) : 0;
}

bool cupti_is_library(const char *path)
{
    return is_named(path, "libcupti");
}

int cupti_driver_version(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;

    return get_version && get_version(&version) == 0 ? version : 0;
}

/* Keeps the first problem, which is that of the likeliest place. */
static PRINTF_LIKE(2) bool refuse(struct search *search, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!search->library->problem[0])
        vsnprintf(search->library->problem, sizeof(search->library->problem), format, arguments);
    va_end(arguments);
    return false;
}

static bool suits(struct search *search, const char *path, int major)
{
    if (major < CUPTI_MAJOR_MIN || major > CUPTI_MAJOR_MAX)
        return refuse(search,
                      "%s is %s than the CUPTI of CUDA %d and %d, whose records perfd knows; use "
                      "one of those releases",
                      path, major < CUPTI_MAJOR_MIN ? "older" : "newer", CUPTI_MAJOR_MIN,
                      CUPTI_MAJOR_MAX);
    if (search->driver_major && major > search->driver_major)
        return refuse(search,
                      "%s is of CUDA %d, but the driver serves only CUDA %d; update the driver, "
                      "or " REMEDY " that it serves",
                      path, major, search->driver_major);
    return true;
}

static bool take(struct search *search, void *handle)
{
    struct cupti_library *library = search->library;
    int (*get_version)(uint32_t *) = dlsym(handle, "cuptiGetVersion");
    struct link_map *map = NULL;

    dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map);
    snprintf(library->path, sizeof(library->path), "%s", map ? map->l_name : "CUPTI");
    /* With no driver, CUPTI 13.2 overflows its stack in any call. This function came with it. */
    if (!search->driver_major && dlsym(handle, "cuptiActivityEnable_v2"))
        return refuse(search,
                      "%s cannot run without NVIDIA's driver; use a node that has one, or " REMEDY
                      " before 13.2",
                      library->path);
    if (!get_version || get_version(&library->version) != 0)
        return refuse(search, "%s does not tell its version; " REMEDY, library->path);

    if (library->version >= VERSION_PER_MAJOR)
        library->major = (int)(library->version / VERSION_PER_MAJOR);
    else if (library->version == VERSION_OF_11_8)
        library->major = major_in_name(library->path) == 12 ? 12 : 11;
    else
        library->major = library->version > VERSION_OF_11_8 ? 12 : 11;
    if (!suits(search, library->path, library->major))
        return false;
    library->handle = handle;
    return true;
}

static bool try_file(struct search *search, const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY);

    if (!handle)
        return strchr(path, '/') && refuse(search, "cannot load CUPTI (%s); " REMEDY, dlerror());
    if (take(search, handle))
        return true;
    dlclose(handle);
    return false;
}

/* A file of another release is not opened, but may explain why nothing was found. */
static bool try_pattern(struct search *search, const char *pattern)
{
    glob_t found;
    bool taken = false;

    if (glob(pattern, 0, NULL, &found) != 0)
        return false;
    /* Backwards, since later names are mostly newer releases. */
    for (size_t i = found.gl_pathc; i-- > 0 && !taken;) {
        const char *path = found.gl_pathv[i];
        int major = major_in_name(path);

        taken = suits(search, path, major) && major == search->major && try_file(search, path);
    }
    globfree(&found);
    return taken;
}

/* Looks below `start` + `rest`. Only `rest` is a pattern. */
static bool try_root(struct search *search, const char *start, size_t length, const char *rest)
{
    char pattern[2 * PATH_MAX + 256];
    size_t used = 0;

    if (length >= PATH_MAX)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", start[i]))
            pattern[used++] = '\\';
        pattern[used++] = start[i];
    }
    for (size_t i = 0; i < LENGTH(library_folders); i++) {
        snprintf(pattern + used, sizeof(pattern) - used, "%s/%s/libcupti.so.[1-9][0-9]", rest,
                 library_folders[i]);
        if (try_pattern(search, pattern))
            return true;
    }
    return false;
}

static bool try_variable(struct search *search, const char *name, const char *rest)
{
    const char *root = getenv(name);

    return root && *root && try_root(search, root, strlen(root), rest);
}

/* Tries the folder of a file, and some of those above it, as roots. */
static bool try_above(struct search *search, const char *path, int levels)
{
    const char *end = path + strlen(path);

    for (int level = 0; level < levels; level++) {
        end = memrchr(path, '/', (size_t)(end - path));
        if (!end || end == path)
            return false;
        if (try_root(search, path, (size_t)(end - path), ""))
            return true;
    }
    return false;
}

static bool try_beside_program(struct search *search)
{
    char path[PATH_MAX] = "";

    return readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 && try_above(search, path, 2);
}

static bool try_beside_compiler(struct search *search)
{
    char path[PATH_MAX];

    for (const char *folder = getenv("PATH"); folder && *folder;) {
        size_t length = strcspn(folder, ":");

        snprintf(path, sizeof(path), "%.*s/nvcc", (int)length, folder);
        if (path[0] == '/' && access(path, X_OK) == 0)
            return try_above(search, path, 2);
        folder += length + (folder[length] == ':');
    }
    return false;
}

static bool try_everywhere(struct search *search)
{
    char name[32];

    snprintf(name, sizeof(name), "libcupti.so.%d", search->major);
    /* A wheel's runtime is nvidia/cuda_runtime/lib/libcudart.so.12, four levels below its root. */
    return try_above(search, search->runtime, 4) || try_variable(search, "VIRTUAL_ENV", "") ||
           try_beside_program(search) || try_variable(search, "CONDA_PREFIX", "") ||
           try_file(search, name) || try_variable(search, "CUDA_HOME", "") ||
           try_variable(search, "CUDA_PATH", "") || try_variable(search, "CUDA_ROOT", "") ||
           try_variable(search, "NVHPC_ROOT", "/cuda/*") || try_beside_compiler(search) ||
           try_variable(search, "HOME", "/.local") || try_root(search, "", 0, "/usr/local/cuda") ||
           try_root(search, "", 0, "/usr/local/cuda-*") || try_root(search, "", 0, "/opt/cuda") ||
           try_root(search, "", 0, "/usr/local");
}

static int note_loaded(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    struct search *search = context;

    if (!search->cupti[0] && cupti_is_library(object->dlpi_name))
        snprintf(search->cupti, sizeof(search->cupti), "%s", object->dlpi_name);
    if (!search->runtime[0] && is_named(object->dlpi_name, "libcudart"))
        snprintf(search->runtime, sizeof(search->runtime), "%s", object->dlpi_name);
    return 0;
}

static bool try_major(struct search *search, int major, bool has_root)
{
    search->major = major;
    if (major < CUPTI_MAJOR_MIN || major > CUPTI_MAJOR_MAX)
        return false;
    return has_root ? try_variable(search, CUPTI_ROOT_VARIABLE, "") : try_everywhere(search);
}

static int find(struct search *search)
{
    const char *root = getenv(CUPTI_ROOT_VARIABLE);
    bool has_root = root && *root;

    /* Two copies in one process would fight over the driver, so it is this one or none. */
    dl_iterate_phdr(note_loaded, search);
    if (search->cupti[0]) {
        search->library->was_loaded = true;
        return try_file(search, search->cupti) ? 0 : -ENOTSUP;
    }

    int runtime_major = major_in_name(search->runtime);
    if (try_major(search, runtime_major, has_root))
        return 0;
    for (int major = CUPTI_MAJOR_MAX; major >= CUPTI_MAJOR_MIN; major--) {
        if (major != runtime_major && try_major(search, major, has_root))
            return 0;
    }
    if (search->library->problem[0])
        return -ENOTSUP;
    if (has_root)
        refuse(search, "there is no libcupti.so.12 or .13 under %s; " REMEDY " that has CUPTI",
               root);
    else
        refuse(search, "CUPTI (libcupti.so.12 or .13) was not found; " REMEDY
                       ", or install CUPTI into the job's pip or conda environment");
    return -ENOENT;
}

int cupti_find(struct cupti_library *library, int driver_version)
{
    struct search search = {.library = library, .driver_major = driver_version / 1000};

    memset(library, 0, sizeof(*library));
    int result = find(&search);
    if (result == 0)
        library->problem[0] = '\0';
    /* The job must not find an error of ours in its next dlerror(). */
    dlerror();
    return result;
}
