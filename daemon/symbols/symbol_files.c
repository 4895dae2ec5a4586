/* Checks each file before the job starts, and against its binary once that is mapped. */
#include "daemon/symbols/symbol_files.h"

#include <errno.h>
#include <string.h>

#include "daemon/symbols/listed_code.h"
#include "shared/util/file.h"

static int check_debug_file(struct symbol_file *file, const struct elf_file *debug,
                            const char *path, struct error *error)
{
    Elf *elf = elf_file_begin(debug);
    bool has_symbols = elf_file_section(elf, ".symtab", &(GElf_Shdr){0});

    elf_end(elf);
    if (!has_symbols)
        return error_set(error, EINVAL,
                         "%s has no symbol table; give a copy that is neither stripped nor cut "
                         "short, or what `objcopy --only-keep-debug` makes of one",
                         path);
    file->path = realpath(path, NULL) ?: text_copy(path);
    return 0;
}

/* A listing is read once and kept, so it may come from a pipe. */
static int read_file(struct symbol_file *file, const char *path, bool is_from_afar,
                     struct error *error)
{
    struct stat status;

    /* On this node, /dev/stdin or /dev/fd/63 would be a rank's own. */
    if (is_from_afar && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, EINVAL, "%s is no regular file; give one that all nodes can read",
                         path);

    struct elf_file *debug = elf_file_open(path);
    size_t size;
    char *text = debug ? NULL : file_read(path, LISTING_SIZE_MAX + 1, &size);
    int result;

    if (debug)
        result = check_debug_file(file, debug, path, error);
    else if (text)
        result = listing_parse(&file->listing, path, text, size, error);
    else
        result =
            error_set(error, EINVAL, "cannot read %s: %s; give a debug file or the output of nm",
                      path, strerror(errno));
    elf_file_close(debug);
    free(text);
    return result;
}

static void find_binary(struct symbol_file *file)
{
    struct elf_file *binary = elf_file_open(file->binary);

    if (binary)
        file->binary_id = binary->build_id;
    file->binary_path = realpath(file->binary, NULL);
    elf_file_close(binary);
}

int symbol_files_init(struct symbol_files *files, const text_list *options, bool are_from_afar,
                      struct error *error)
{
    array_for_each(option, options) {
        struct symbol_file *file = array_push(&files->files);
        int size = (int)strcspn(*option, "=");
        struct error cause;

        file->option = text_copy(*option);
        file->binary = text_format("%.*s", size, *option);
        find_binary(file);
        if (read_file(file, *option + size + 1, are_from_afar, &cause) == 0)
            continue;
        if (!are_from_afar)
            return error_set(error, EINVAL, "--symbols: %s", cause.text);
        file->trouble = text_copy(cause.text);
        listing_finish(&file->listing);
    }
    return 0;
}

void symbol_files_finish(struct symbol_files *files)
{
    array_for_each(file, &files->files) {
        free(file->option);
        free(file->binary);
        free(file->binary_path);
        free(file->path);
        free(file->trouble);
        elf_file_close(file->debug);
        listing_finish(&file->listing);
    }
    array_finish(&files->files);
}

/* The kernel follows links, so "libm.so" is mapped as "libm.so.6". */
static bool has_name(const char *path, const char *name)
{
    const char *rest = text_after(basename(path), name);

    return rest && (!*rest || (rest[0] == '.' && !rest[strspn(rest, ".0123456789")]));
}

static bool is_meant(const struct symbol_file *file, const char *path,
                     const struct elf_file *binary)
{
    return has_name(path, file->binary) || strcmp(path, file->binary) == 0 ||
           (file->binary_path && strcmp(path, file->binary_path) == 0) ||
           (binary && file->binary_id.size && build_id_equal(&file->binary_id, &binary->build_id));
}

/* Stripping moves no code, while nearly every change of the source does. */
static bool has_same_layout(const struct elf_file *one, const struct elf_file *other)
{
    bool is_same = one->code.count == other->code.count;

    for (size_t index = 0; is_same && index < one->code.count; index++)
        is_same = one->code.items[index].p_vaddr == other->code.items[index].p_vaddr &&
                  one->code.items[index].p_memsz == other->code.items[index].p_memsz;
    return is_same;
}

/* Returns why the debug file is not the binary's, allocated, or null. */
static char *find_mismatch(struct elf_file *debug, struct elf_file *binary)
{
    if (!debug)
        return text_copy("the file is gone; keep it until the job has ended");
    if (!debug->build_id.size || !binary->build_id.size)
        return has_same_layout(debug, binary) && listed_code_fits_debug_file(debug, binary)
                   ? NULL
                   : text_copy("its code lies elsewhere than the binary's; give the file of the "
                               "build that ran");
    if (build_id_equal(&debug->build_id, &binary->build_id))
        return NULL;

    char *its = build_id_format(&debug->build_id);
    char *wanted = build_id_format(&binary->build_id);
    char *text = text_format("its build id is %.12s and the binary's %.12s; give the file of the "
                             "build that ran",
                             its, wanted);
    free(its);
    free(wanted);
    return text;
}

static bool fits(struct symbol_file *file, struct elf_file *binary)
{
    if (!file->path && !file->listing.functions.count)
        return false;
    if (file->path && !file->debug)
        file->debug = elf_file_open(file->path);

    free(file->trouble);
    if (!binary)
        file->trouble = text_copy("the binary cannot be read; keep it until the job has ended");
    else if (file->path)
        file->trouble = find_mismatch(file->debug, binary);
    else if (!listed_code_fits(&file->listing, binary))
        file->trouble = text_copy("its functions do not start where the binary's do; list the "
                                  "build that ran, in hexadecimal");
    else
        file->trouble = NULL;
    return !file->trouble;
}

struct symbol_file *symbol_files_match(struct symbol_files *files, const char *path,
                                       struct elf_file *binary)
{
    struct symbol_file *found = NULL;

    array_for_each(file, &files->files) {
        if (!is_meant(file, path, binary))
            continue;
        file->is_sought = true;
        if (!fits(file, binary))
            continue;
        if (found)
            file->trouble = text_copy("an earlier file is for the same binary; drop one of them");
        found = found ?: file;
    }
    if (found)
        found->is_used = true;
    return found;
}
