/* The list of exporters, and their files. */
#include "cli/export/export.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

const struct exporter *const exporters[] = {&perfetto_exporter, &otf2_exporter, &pprof_exporter,
                                            &folded_exporter,   &gptl_exporter, NULL};

int export_make_folder(const struct export *export, struct error *error)
{
    struct stat status;

    if (mkdir(export->path, 0777) == 0)
        return 0;
    if (errno != EEXIST)
        return error_set(error, errno, "cannot make the folder %s: %s; choose another with -o",
                         export->path, strerror(errno));
    if (stat(export->path, &status) < 0 || !S_ISDIR(status.st_mode))
        return error_set(error, ENOTDIR,
                         "%s is no folder, and this format has several files; name one with -o",
                         export->path);
    return 0;
}

const char *export_spell_path(const char *path)
{
    return path ?: "standard output";
}

int export_fail(const char *path, const char *cause, struct error *error)
{
    return error_set(error, EIO, "cannot write %s: %s; choose another place with -o",
                     export_spell_path(path), cause);
}

FILE *export_open(const char *path, struct error *error)
{
    FILE *stream = path ? fopen(path, "we") : stdout;

    if (!stream)
        export_fail(path, strerror(errno), error);
    return stream;
}

int export_close(FILE *stream, const char *path, struct error *error)
{
    bool has_failed = ferror(stream);

    if ((path ? fclose(stream) : fflush(stream)) != 0 || has_failed)
        return export_fail(path, strerror(errno), error);
    return 0;
}
