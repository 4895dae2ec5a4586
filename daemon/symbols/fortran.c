/* The forms differ by compiler. All spell Fortran's own names in lower case, which C need not. */
#include "daemon/symbols/fortran.h"

#include <stdio.h>
#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* Returns the size of the Fortran name that the text starts with, or 0. */
static int name_size(const char *text)
{
    return strspn(text, LETTERS) ? (int)strspn(text, LETTERS "0123456789_") : 0;
}

/* Whether the text up to `end` is "module" or "module.submodule". */
static bool is_module(const char *text, const char *end)
{
    for (int size; (size = name_size(text)); text += size + 1) {
        if (text + size >= end)
            return text < end;
        if (text[size] != '.')
            break;
    }
    return false;
}

/* A submodule's procedures count as its module's, wherever their interface is declared. */
static char *join(const char *module, const char *module_end, const char *name, int size,
                  const char *suffix)
{
    size_t module_size = MIN(strcspn(module, "."), (size_t)(module_end - module));

    return text_format("%.*s::%.*s%s", (int)module_size, module, size, name, suffix);
}

/* GNU's "__module_MOD_name", and IBM's with "_NMOD_" or "_IMOD_". */
static char *demangle_prefixed(const char *module)
{
    static const char *const marks[] = {"_MOD_", "_NMOD_", "_IMOD_"};

    for (size_t index = 0; index < LENGTH(marks); index++) {
        const char *mark = strstr(module, marks[index]);
        const char *name = mark ? mark + strlen(marks[index]) : "";

        /* What gfortran generates for a type starts with two underscores. */
        if ((name_size(name) || text_after(name, "__")) && is_module(module, mark))
            return join(module, mark, name, (int)strlen(name), "");
    }
    return NULL;
}

/* Flang's scopes, each behind a capital: Module, Submodule, Function around it, and Procedure. */
static char *demangle_scoped(const char *scopes)
{
    char *name = NULL;
    size_t ignored;
    FILE *stream = memory_check(open_memstream(&name, &ignored));
    int size = name_size(scopes + 1);

    for (; size && strchr("MSF", *scopes); size = *scopes ? name_size(scopes + 1) : 0) {
        if (*scopes != 'S')
            fprintf(stream, "%.*s::", size, scopes + 1);
        scopes += size + 1;
    }

    bool is_procedure = size && *scopes == 'P' && strchr(".", scopes[size + 1]);
    fputs(is_procedure ? scopes + 1 : "", stream);
    fclose(stream);
    if (is_procedure)
        return name;
    free(name);
    return NULL;
}

/* Intel's "module_mp_name_". With two marks, either may be part of a name. */
static char *demangle_marked(const char *symbol, const char *mark_text)
{
    const char *mark = strstr(symbol, mark_text);
    if (!mark || strstr(mark + 1, mark_text) || !is_module(symbol, mark))
        return NULL;

    const char *name = mark + strlen(mark_text);
    int size = name_size(name);
    if (!size || name[size - 1] != '_' || !strchr(".", name[size]))
        return NULL;
    return join(symbol, mark, name, size - 1, name + size);
}

/* Cray's "name$module_". */
static char *demangle_reversed(const char *symbol)
{
    int size = name_size(symbol);
    if (!size || symbol[size] != '$')
        return NULL;

    const char *module = symbol + size + 1;
    const char *end = module + name_size(module);
    if (end == module || end[-1] != '_' || *end)
        return NULL;
    return join(module, end - 1, symbol, size, "");
}

char *fortran_demangle(const char *symbol)
{
    if (text_after(symbol, "__"))
        return demangle_prefixed(text_after(symbol, "__"));
    if (text_after(symbol, "_QM"))
        return demangle_scoped(text_after(symbol, "_Q"));
    return demangle_marked(symbol, "_mp_") ?: demangle_marked(symbol, "_MP_") ?: demangle_reversed(symbol);
}
