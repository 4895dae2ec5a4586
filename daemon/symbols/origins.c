/* Names a function from its DWARF entry, and tells the program's own from a library's. */
#include "daemon/symbols/origins.h"

#include <dwarf.h>
#include <string.h>

#include "daemon/symbols/demangle.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define REFERENCES_MAX 16
#define SCOPES_MAX 32
#define NAME_SIZE_MAX 4096
/* About what the map and the allocator take for one. */
#define ENTRY_MEMORY 96

void origins_finish(struct origins *origins)
{
    map_for_each(entry, &origins->by_entry)
        free(entry->value.pointer);
    map_finish(&origins->by_entry);
}

static const char *read_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
        return false;
    *die = target;
    return true;
}

/* Only a function's first declaration stands inside its scopes. */
static Dwarf_Die find_declaration(Dwarf_Die die)
{
    for (unsigned count = 0; count < REFERENCES_MAX; count++) {
        if (!follow(&die, DW_AT_abstract_origin) && !follow(&die, DW_AT_specification))
            break;
    }
    return die;
}

/* Moves `scope` to its child that is or holds the target. An entry does not know its parent. */
static bool descend(Dwarf_Die *scope, Dwarf_Off target)
{
    Dwarf_Die next;

    if (dwarf_child(scope, &next) != 0 || dwarf_dieoffset(&next) > target)
        return false;
    do
        *scope = next;
    while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= target);
    return true;
}

static char *name_scope(Dwarf_Die *scope, bool holds_call_operator)
{
    const char *name = read_text(scope, DW_AT_name);
    int tag = dwarf_tag(scope);

    if (!name && tag == DW_TAG_namespace)
        return text_copy("(anonymous namespace)");
    if (!name)
        return text_copy(holds_call_operator ? "{lambda}" : "{unnamed type}");
    /* gfortran calls a submodule "module.submodule". */
    return text_format("%.*s", (int)strcspn(name, tag == DW_TAG_module ? "." : ""), name);
}

static bool has_scopes(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);

    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

/* Lists the scopes around an entry, from the outermost, and returns their number. */
static size_t find_scopes(Dwarf_Die die, Dwarf_Die scopes[SCOPES_MAX])
{
    Dwarf_Off target = dwarf_dieoffset(&die);
    Dwarf_Die scope;
    size_t count = 0;

    if (!dwarf_diecu(&die, &scope, NULL, NULL) || !has_scopes(&scope))
        return 0;
    while (count < SCOPES_MAX && descend(&scope, target) && dwarf_dieoffset(&scope) != target) {
        if (dwarf_tag(&scope) != DW_TAG_lexical_block)
            scopes[count++] = scope;
    }
    return count;
}

/* Frees both. */
static char *join(char *scope, char *name)
{
    char *joined = text_format("%.*s::%.*s", NAME_SIZE_MAX, scope, NAME_SIZE_MAX, name);

    free(scope);
    free(name);
    return joined;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth has a cap. */
static char *find_name(Dwarf_Die *function, unsigned depth)
{
    const char *symbol =
        read_text(function, DW_AT_linkage_name) ?: read_text(function, DW_AT_MIPS_linkage_name);
    const char *plain = read_text(function, DW_AT_name);

    if (symbol)
        return demangle(symbol);
    if (!plain || depth > REFERENCES_MAX)
        return text_copy("");

    /* GCC gives no symbol to a function that other units cannot call. */
    Dwarf_Die scopes[SCOPES_MAX];
    char *name = text_format("%.*s", NAME_SIZE_MAX, plain);
    for (size_t index = find_scopes(find_declaration(*function), scopes); index-- > 0;) {
        if (dwarf_tag(&scopes[index]) == DW_TAG_subprogram)
            return join(find_name(&scopes[index], depth + 1), name);
        name = join(name_scope(&scopes[index], text_after(name, "operator()")), name);
    }
    return name;
}

char *origins_complete_path(Dwarf_Die *unit, const char *path)
{
    const char *folder = read_text(unit, DW_AT_comp_dir);

    if (path[0] != '/' && folder && folder[0] == '/')
        return text_format("%s/%s", folder, path);
    return text_copy(path);
}

/* Takes "/." and "/folder/.." out of a path, and returns it. */
static char *straighten(char *path)
{
    char *end = path;

    for (const char *part = path; *part;) {
        size_t size = 1 + strcspn(part + 1, "/");

        if (size == 3 && text_after(part, "/.."))
            end = memrchr(path, '/', (size_t)(end - path)) ?: path;
        else if (size != 2 || !text_after(part, "/."))
            end = (char *)memmove(end, part, size) + size;
        part += size;
    }
    *end = '\0';
    return path;
}

/* A header under PREFIX/include is the program's own only if the source file is under PREFIX. */
static bool is_foreign_header(const char *header, const char *source)
{
    const char *include = strstr(header, "/include/");

    return include && (text_after(header, "/usr/include/") ||
                       strncmp(header, source, (size_t)(include - header) + 1) != 0);
}

static bool is_of_library(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;

    /* After link-time optimisation, the file is one of another unit's. */
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return false;

    char *header = origins_complete_path(&unit, dwarf_filesrc(files, index, NULL, NULL) ?: "");
    char *source = origins_complete_path(&unit, read_text(&unit, DW_AT_name) ?: "");
    bool is_foreign = is_foreign_header(straighten(header), straighten(source));
    free(header);
    free(source);
    return is_foreign;
}

const struct origin_function *origins_find(struct origins *origins, Dwarf_Die *call)
{
    Dwarf_Die function = *call;

    follow(&function, DW_AT_abstract_origin);

    union map_value *known = map_put(&origins->by_entry, &function.addr, sizeof(function.addr));
    if (known->pointer)
        return known->pointer;

    char *name = find_name(&function, 0);
    size_t size = strlen(name) + 1;
    struct origin_function *found = memory_new(1, sizeof(*found) + size);
    /* The standard library's lambdas, and the members that a compiler writes, have no file. */
    found->is_of_library = text_after(name, "std::") || is_of_library(&function);
    memcpy(found->name, name, size);
    free(name);
    origins->memory += ENTRY_MEMORY + size;
    return known->pointer = found;
}
