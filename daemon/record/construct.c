/* Spells the name of an OpenMP construct: "omp for in solve (solver.c:42)". */
#include "daemon/record/construct.h"

#include <inttypes.h>
#include <string.h>

#include "shared/util/text.h"

/* The length without what a compiler adds for a construct's body. Older Clangs leave nothing. */
static int source_name_length(const char *function)
{
    static const char *const marks[] = {"._omp_fn", ".omp_outlined", ".omp_task_entry"};
    size_t length = strlen(function);

    for (size_t i = 0; i < LENGTH(marks); i++) {
        const char *mark = strstr(function, marks[i]);

        if (mark)
            length = MIN(length, (size_t)(mark - function));
    }
    return (int)length;
}

void construct_name_site(const struct ledger *ledger, Perfd__V1__Site *site, const char *function)
{
    const Perfd__V1__Module *module =
        site->module ? ledger_row(ledger, LEDGER_MODULES, site->module) : NULL;
    int length = function ? source_name_length(function) : 0;
    char *place = site->line ? text_format("%s:%" PRIu32, basename(site->file), site->line)
                             : text_format("%s+0x%" PRIx64, module ? basename(module->path) : "",
                                           site->offset);
    char *name = length ? text_format("omp %s in %.*s (%s)", site->unit, length, function, place)
                        : text_format("omp %s (%s)", site->unit, place);

    ledger_set_text(site, &site->name, name);
    free(name);
    free(place);
}

void construct_place_site(const struct ledger *ledger, Perfd__V1__Site *site,
                          const struct code_name *name)
{
    const char *function = name->function;
    /* A body stands for its construct, whatever has been inlined at its start. */
    bool is_body = site->offset == name->function_offset;

    array_for_each(frame, &name->inlined) {
        if (is_body || frame->is_of_library || !frame->file)
            continue;
        function = frame->function;
        ledger_set_text(site, &site->file, frame->file);
        site->line = frame->line;
    }
    construct_name_site(ledger, site, function);
}
