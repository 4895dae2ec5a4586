/* Puts names into groups, and adds those up. */
#include "cli/views/groups.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/overview.h"

/* The patterns are extended globs, in which @(A|B) is either. */
static const struct standard_group {
    const char *name;
    Perfd__V1__Site__Kind kind;
    const char *modules;   /* All their functions belong to it. */
    const char *functions; /* In any module, since a runtime can be linked statically. */
} standard_groups[] = {
    {"MPI", PERFD__V1__SITE__KIND__MPI,
     "@(libmpi?(ch|cxx|fort|chfort)[._-]*|libopen-@(pal|rte)[.-]*|?(lib)mca_*|libpmi?(x|2)[.-]*|"
     "libuc[cmpst][._-]*|libfabric[.-]*|libpsm2[.-]*|libhcoll[.-]*)",
     "?(P)MPI?(D|R|DI)_*"},
    {"OpenMP", PERFD__V1__SITE__KIND__OPENMP, "lib@(gomp|omp|iomp5|nvomp|craymp|xlsmp)[.-]*",
     "@(GOMP|gomp|__kmp|__kmpc)_*"},
    {"CUDA", PERFD__V1__SITE__KIND__GPU,
     "lib@(cu@(da|dart|blas|blasLt|dnn|fft|rand|solver|sparse|tensor|pti)|nccl|nvrtc|nvidia)[._-]*",
     "@(cuda[[:upper:]]*|cudart::*|libcudart_static_*)"},
    {"I/O", PERFD__V1__SITE__KIND__IO, "lib@(aio|uring|hdf5|netcdf|netcdff|pnetcdf|adios2)[._-]*",
     "@(_IO_*|_gfortran_st_*|_gfortran_transfer_*)"},
};

/* A program may have a function of its own with such a name, so they count only in libc. */
#define LIBC "lib@(c|pthread)[.-]*"
#define LIBC_IO                                                                             \
    "?(__GI_)*(_)?(libc_)@(?(p)@(read|write)?(v|v2)|open?(at)|creat|close|lseek|sendfile|"  \
    "f@(sync|datasync|truncate|open|close|read|write|flush|seek?(o)|gets|puts|getc|putc)|"  \
    "?(v)f@(printf|scanf)|get@(line|delim|c)|put@(s|c))?(64)?(_nocancel|_unlocked|_chk|_2|" \
    "_internal)"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static const char *find_standard_group(const struct name *name)
{
    bool is_sampled = name->kind == PERFD__V1__SITE__KIND__CODE;

    for (size_t i = 0; i < LENGTH(standard_groups); i++) {
        const struct standard_group *group = &standard_groups[i];

        if (name->kind == group->kind)
            return group->name;
        if (is_sampled &&
            (matches(group->modules, name->module) || matches(group->functions, name->text)))
            return group->name;
    }
    return is_sampled && matches(LIBC, name->module) && matches(LIBC_IO, name->text) ? "I/O" : NULL;
}

const char *groups_find(const struct query *query, const struct name *name)
{
    array_for_each(group, &query->groups) {
        if (query_glob_matches(group->glob, name->text))
            return group->name;
    }
    return find_standard_group(name);
}

struct table groups_sum(const struct table *table, const char *column)
{
    static const struct column columns[] = {{"group", COLUMN_TEXT, 0}, {"sum", COLUMN_SECONDS, 0}};
    struct table sums = {0};
    struct map cells = {0};

    table_add_columns(&sums, columns, LENGTH(columns));
    for (size_t row = 0; row < table_row_count(table); row++) {
        struct cell group = table_get(table, row, "group");
        if (!group.known)
            continue;

        union map_value *cell = map_put(&cells, group.text, strlen(group.text));
        if (!cell->number) {
            table_add(&sums, group, cell_number(0));
            cell->number = sums.cells.count - 1;
        }
        sums.cells.items[cell->number].number += table_get(table, row, column).number;
    }
    table_sort(&sums, 1);
    map_finish(&cells);
    return sums;
}

void groups_note(const struct table *table, const char *own_time, text_list *notes)
{
    struct table sums = groups_sum(table, own_time);
    double whole_s = overview_sum(table, own_time);

    for (size_t row = 0; row < table_row_count(&sums) && whole_s > 0; row++) {
        const struct cell *cells = table_row(&sums, row);

        notes_add(notes, "Group %s: %s, %s of all %s.", cells[0].text,
                  words_seconds(cells[1].number).text,
                  words_percent(cells[1].number / whole_s).text, own_time);
    }
    table_finish(&sums);
}
