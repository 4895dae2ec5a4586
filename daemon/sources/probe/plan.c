/* Matches the options with a binary's symbols. */
#include "daemon/sources/probe/plan.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "daemon/sources/probe/points.h"
#include "daemon/symbols/debug_file.h"
#include "daemon/symbols/demangle.h"
#include "shared/util/memory.h"

#define FUNCTIONS_MAX 4096

struct search {
    struct planner *planner;
    const struct binary *binary;
    ARRAY(struct probe_rule *) rules;
    probe_point_list *points;
    size_t indirect_count;
    char *first_indirect;
};

void planner_init(struct planner *planner, struct recorder *recorder)
{
    *planner = (struct planner){.recorder = recorder};
    array_for_each(option, &recorder->options->probes) {
        struct probe_rule rule = {.option = option};
        struct stat status;

        if (option->library && strchr(option->library, '/') && stat(option->library, &status) == 0)
            rule.binary =
                binary_set_open(recorder->binaries, getpid(),
                                &(struct mapped_file){option->library, .inode = status.st_ino});
        array_append(&planner->rules, rule);
    }
}

void planner_finish(struct planner *planner)
{
    array_for_each(plan, &planner->plans) {
        if (*plan)
            array_finish(*plan);
        free(*plan);
    }
    array_finish(&planner->plans);
    array_finish(&planner->rules);
}

/* "libfoo", "libfoo.so" and "foo" all name libfoo.so.1 and libfoo-2.so. */
static bool names_file(const char *glob, const char *name)
{
    static const char *const endings[] = {"", ".so*", ".[0-9]*", "-[0-9]*.so*"};
    const char *stem = text_after(name, "lib") ?: name;
    bool matches = false;

    for (size_t i = 0; i < LENGTH(endings) && !matches; i++) {
        char *whole = text_format("%s%s", glob, endings[i]);

        matches = fnmatch(whole, name, 0) == 0 || fnmatch(whole, stem, 0) == 0;
        free(whole);
    }
    return matches;
}

static bool applies(const struct probe_rule *rule, const struct binary *binary)
{
    const char *library = rule->option->library;
    const char *name = basename(binary->path);

    if (!library)
        return !text_after(name, "libperfd") && strcmp(name, "perfd-run") != 0;
    if (strchr(library, '/'))
        return binary == rule->binary || fnmatch(library, binary->path, 0) == 0;
    return names_file(library, name);
}

/* Returns the function's name, allocated, if it is wanted. */
static char *match(struct search *search, char *symbol)
{
    bool is_wanted = false;

    /* The compiler has moved these out of a function, and they are no calls of it. */
    if (strstr(symbol, ".cold") || strstr(symbol, ".part."))
        return NULL;
    symbol[strcspn(symbol, "@")] = '\0';

    char *name = demangle(symbol);
    array_for_each(rule, &search->rules) {
        const char *glob = (*rule)->option->glob;

        if (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0 || strcmp(glob, symbol) == 0)
            is_wanted = (*rule)->has_matched = true;
    }
    if (is_wanted)
        return name;
    free(name);
    return NULL;
}

static void choose(struct search *search, struct point_finder *finder, const struct span *function,
                   const char *name)
{
    struct recorder *recorder = search->planner->recorder;
    const char *source = source_name(SOURCE_PROBE);

    if (finder->symbols->symbols.items[function->value].is_indirect) {
        if (!search->indirect_count++)
            search->first_indirect = text_copy(name);
    } else if (search->planner->function_count == FUNCTIONS_MAX) {
        recorder_note(recorder, source,
                      "Only the first %d functions that match have probes; narrow the glob, or put "
                      "LIBRARY: before it",
                      FUNCTIONS_MAX);
    } else {
        search->planner->function_count++;
        point_finder_add(finder, function,
                         dictionary_named_site(&recorder->dictionary, PERFD__V1__SITE__KIND__REGION,
                                               name, NULL));
    }
}

static void *run_search(void *context)
{
    struct search *search = context;
    struct elf_file *debug = debug_file_open(search->binary, &(bool){false});
    struct symbol_table symbols;
    struct point_finder finder = {.file = search->binary->file, .symbols = &symbols};
    uint64_t chosen_start = 0;

    /* No listing: it has no build id, and a probe at a wrong address would break the job. */
    symbol_table_init(&symbols, search->binary->file, debug, NULL);
    array_for_each(function, &symbols.spans) {
        const struct symbol *symbol = &symbols.symbols.items[function->value];
        char *text =
            symbol->is_untyped
                ? NULL
                : name_section_read(&symbols.sections.items[symbol->section], symbol->name);
        char *name = text ? match(search, text) : NULL;

        if (name && function->start != chosen_start) {
            choose(search, &finder, function, name);
            chosen_start = function->start;
        }
        free(name);
        free(text);
    }
    point_finder_finish(&finder, search->points);
    symbol_table_finish(&symbols);
    elf_file_close(debug);
    return NULL;
}

probe_point_list *planner_plan(struct planner *planner, const struct binary *binary)
{
    probe_point_list **plan = array_at(&planner->plans, binary->index);
    struct search search = {planner, binary, .points = *plan};
    pthread_t thread;

    if (*plan)
        return *plan;
    *plan = search.points = memory_new(1, sizeof(**plan));
    if (binary_class(binary) < BINARY_STATIC || strcmp(binary->path, BINARY_VDSO_PATH) == 0)
        return *plan;
    array_for_each(rule, &planner->rules) {
        if (applies(rule, binary)) {
            rule->has_met_library = true;
            array_append(&search.rules, rule);
        }
    }
    /* The thread is there only for its stack. */
    if (search.rules.count && demangle_start_thread(&thread, run_search, &search))
        pthread_join(thread, NULL);
    if (search.indirect_count)
        recorder_note(planner->recorder, source_name(SOURCE_PROBE),
                      "No probe is on '%s'%s, which only picks a version for this processor; probe "
                      "the versions, whose names are in the debug symbols of %s",
                      search.first_indirect, search.indirect_count > 1 ? " and its like" : "",
                      basename(binary->path));
    free(search.first_indirect);
    array_finish(&search.rules);
    return *plan;
}

void planner_explain(const struct probe_rule *rule, struct error *reason)
{
    const struct probe_option *option = rule->option;

    if (option->library && !rule->has_met_library)
        error_set(reason, ENOENT,
                  "--probe '%s:%s' matches nothing, since the job loaded no program or library "
                  "'%s'; `ldd PROGRAM` lists them",
                  option->library, option->glob, option->library);
    else
        error_set(reason, ENOENT,
                  "--probe '%s' matches no function in %s; give the whole name without arguments, "
                  "as in '*Class::method'. `nm -C` or `nm -CD` lists those that are neither "
                  "inlined nor stripped",
                  option->glob, option->library ?: "the job's programs and libraries");
}
