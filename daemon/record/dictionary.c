/* The recording's definitions. */
#include "daemon/record/dictionary.h"

#include <fnmatch.h>
#include <string.h>

#include "daemon/record/construct.h"

#define SITES_MAX (1U << 19)
/* Past each of these there is room for as many again as half, without their callers. */
#define PATHS_MAX (1U << 18)
#define STACKS_MAX (1U << 17)

struct location_key {
    uint32_t scope; /* A site's kind, or a stack's parent. */
    uint32_t module;
    uint64_t offset;
};

/* No binary has this id, so it marks the key of a special frame. */
#define MODULE_SPECIAL UINT32_MAX

void dictionary_init(struct dictionary *dictionary, struct ledger *ledger,
                     const struct daemon_options *options)
{
    static const char *const specials[] = {"(other)",   "(no path)", "(switched stack)", "(cut)",
                                           "(unknown)", "(null)",    "[kernel]"};

    *dictionary = (struct dictionary){ledger, options, .namer = namer_create()};
    for (size_t i = 0; i < LENGTH(specials); i++)
        dictionary_named_site(dictionary, PERFD__V1__SITE__KIND__SPECIAL, specials[i], NULL);
}

void dictionary_finish(struct dictionary *dictionary)
{
    namer_destroy(dictionary->namer);
    inlined_sites_finish(&dictionary->inlined);
    array_finish(&dictionary->modules);
    array_finish(&dictionary->awaited_sites);
    array_finish(&dictionary->unjudged_paths);
}

static uint32_t module_of(struct dictionary *dictionary, const struct binary *binary)
{
    if (!binary)
        return 0;

    uint32_t *id = array_at(&dictionary->modules, binary_index(binary));
    if (!*id) {
        Perfd__V1__Module *module = ledger_add(dictionary->ledger, LEDGER_MODULES);

        ledger_set_text(module, &module->path, binary_path(binary));
        ledger_set_text(module, &module->build_id, binary_build_id(binary));
        *id = module->id;
    }
    return *id;
}

uint32_t dictionary_named_site(struct dictionary *dictionary, Perfd__V1__Site__Kind kind,
                               const char *name, const char *unit)
{
    /* The padding keeps it from ever having the size of a location's key. */
    char *key = text_format("%*d%s", (int)sizeof(struct location_key) + 1, (int)kind, name);
    Perfd__V1__Site *site = ledger_find(dictionary->ledger, LEDGER_SITES, key, strlen(key));

    if (!site && ledger_count(dictionary->ledger, LEDGER_SITES) < SITES_MAX) {
        site = ledger_put(dictionary->ledger, LEDGER_SITES, key, strlen(key));
        site->kind = kind;
        ledger_set_text(site, &site->name, name);
        ledger_set_text(site, &site->unit, unit ? unit : "");
    }
    free(key);
    return site ? site->id : SITE_OTHER;
}

/* `variant` tells apart the sites of one kind at one place. */
static uint32_t site_at(struct dictionary *dictionary, Perfd__V1__Site__Kind kind, uint32_t variant,
                        struct code_location location)
{
    struct location_key key = {kind | variant << 16, module_of(dictionary, location.binary),
                               location.offset};
    Perfd__V1__Site *site = ledger_find(dictionary->ledger, LEDGER_SITES, &key, sizeof(key));

    if (site || ledger_count(dictionary->ledger, LEDGER_SITES) >= SITES_MAX)
        return site ? site->id : SITE_OTHER;
    site = ledger_put(dictionary->ledger, LEDGER_SITES, &key, sizeof(key));
    site->kind = kind;
    site->module = key.module;
    site->offset = key.offset;
    if (location.binary) {
        *array_at(&dictionary->awaited_sites, site->id) = true;
        dictionary->awaited_count++;
        namer_request(dictionary->namer, site->id, location);
    }
    return site->id;
}

uint32_t dictionary_located_site(struct dictionary *dictionary, Perfd__V1__Site__Kind kind,
                                 struct code_location location)
{
    return site_at(dictionary, kind, 0, location);
}

uint32_t dictionary_construct_site(struct dictionary *dictionary, enum openmp_construct construct,
                                   struct code_location location)
{
    uint32_t id = site_at(dictionary, PERFD__V1__SITE__KIND__OPENMP, construct, location);
    Perfd__V1__Site *site = ledger_row(dictionary->ledger, LEDGER_SITES, id);

    if (!*site->name) {
        ledger_set_text(site, &site->unit, openmp_construct_text(construct));
        construct_name_site(dictionary->ledger, site, NULL);
    }
    return id;
}

Perfd__V1__Site *dictionary_bare_site(struct dictionary *dictionary, struct code_location location)
{
    struct location_key key = {PERFD__V1__SITE__KIND__CODE, module_of(dictionary, location.binary),
                               location.offset};

    if (ledger_count(dictionary->ledger, LEDGER_SITES) >= SITES_MAX)
        return NULL;

    Perfd__V1__Site *site = ledger_put(dictionary->ledger, LEDGER_SITES, &key, sizeof(key));
    site->module = key.module;
    site->offset = key.offset;
    return site;
}

static bool matches_any(const text_list *globs, const char *name)
{
    array_for_each(glob, globs) {
        if (fnmatch(*glob, name, 0) == 0)
            return true;
    }
    return false;
}

bool dictionary_filters_out(const struct dictionary *dictionary, const char *name)
{
    const struct daemon_options *options = dictionary->options;

    return (options->include.count && !matches_any(&options->include, name)) ||
           matches_any(&options->exclude, name);
}

static uint32_t depth_of(const struct dictionary *dictionary, const Perfd__V1__Path *path)
{
    uint32_t depth = 1;

    while (path->parent) {
        path = ledger_row(dictionary->ledger, LEDGER_PATHS, path->parent);
        depth += path->site > SITE_KERNEL;
    }
    return depth;
}

/* Applies the filters to functions and regions. Returns false while a name is awaited. */
static bool judge_path(struct dictionary *dictionary, Perfd__V1__Path *path)
{
    const struct daemon_options *options = dictionary->options;
    const Perfd__V1__Site *site = ledger_row(dictionary->ledger, LEDGER_SITES, path->site);

    if (site->kind != PERFD__V1__SITE__KIND__FUNCTION &&
        site->kind != PERFD__V1__SITE__KIND__OPENMP && site->kind != PERFD__V1__SITE__KIND__REGION)
        return true;
    if ((options->include.count || options->exclude.count) &&
        *array_at(&dictionary->awaited_sites, site->id))
        return false;
    path->hidden = (options->max_depth && depth_of(dictionary, path) > options->max_depth) ||
                   dictionary_filters_out(dictionary, site->name);
    if (path->hidden)
        ledger_touch(path);
    return true;
}

static void take_name(void *context, const struct code_name *name)
{
    struct dictionary *dictionary = context;
    Perfd__V1__Site *site = ledger_row(dictionary->ledger, LEDGER_SITES, name->ticket);

    ledger_set_text(site, &site->name, name->function ? name->function : "");
    ledger_set_text(site, &site->file, name->file ? name->file : "");
    site->line = name->line;
    site->function_offset = name->function_offset;
    if (site->kind == PERFD__V1__SITE__KIND__OPENMP)
        construct_place_site(dictionary->ledger, site, name);
    if (site->kind == PERFD__V1__SITE__KIND__CODE)
        site->inlined = inlined_sites_add(&dictionary->inlined, dictionary->ledger, site->module,
                                          &name->inlined);
    ledger_touch(site);
    dictionary->awaited_sites.items[site->id] = false;
    dictionary->awaited_count--;
}

void dictionary_collect_names(struct dictionary *dictionary, uint64_t timeout_ns)
{
    size_t kept = 0;

    if (!dictionary->awaited_count)
        return;
    if (timeout_ns)
        namer_wait(dictionary->namer, timeout_ns);
    namer_collect(dictionary->namer, take_name, dictionary);
    array_for_each(id, &dictionary->unjudged_paths) {
        if (!judge_path(dictionary, ledger_row(dictionary->ledger, LEDGER_PATHS, *id)))
            dictionary->unjudged_paths.items[kept++] = *id;
    }
    dictionary->unjudged_paths.count = kept;
}

/* Returns 0 if the path is new and there are already `limit` of them. */
static uint32_t path_within(struct dictionary *dictionary, uint32_t parent, uint32_t site,
                            uint32_t caller, size_t limit)
{
    const uint32_t key[] = {parent, site, caller};
    Perfd__V1__Path *path = ledger_find(dictionary->ledger, LEDGER_PATHS, key, sizeof(key));

    if (path || ledger_count(dictionary->ledger, LEDGER_PATHS) >= limit)
        return path ? path->id : 0;
    path = ledger_put(dictionary->ledger, LEDGER_PATHS, key, sizeof(key));
    path->parent = parent;
    path->site = site;
    path->caller = caller;
    if (!judge_path(dictionary, path))
        array_append(&dictionary->unjudged_paths, path->id);
    return path->id;
}

uint32_t dictionary_path(struct dictionary *dictionary, uint32_t parent, uint32_t site)
{
    bool is_group = !parent && site <= SITE_KERNEL;
    uint32_t path = path_within(dictionary, parent, site, 0, is_group ? SIZE_MAX : PATHS_MAX);

    if (path)
        return path;
    parent = dictionary_path(dictionary, 0, SITE_NO_PATH);
    path = path_within(dictionary, parent, site, 0, PATHS_MAX + PATHS_MAX / 2);
    return path ? path : path_within(dictionary, parent, SITE_OTHER, 0, SIZE_MAX);
}

uint32_t dictionary_path_with_caller(struct dictionary *dictionary, uint32_t parent, uint32_t site,
                                     uint32_t caller)
{
    uint32_t path = caller ? path_within(dictionary, parent, site, caller, PATHS_MAX) : 0;

    return path ? path : dictionary_path(dictionary, parent, site);
}

bool dictionary_path_is_hidden(const struct dictionary *dictionary, uint32_t path)
{
    return path && ((Perfd__V1__Path *)ledger_row(dictionary->ledger, LEDGER_PATHS, path))->hidden;
}

uint32_t dictionary_special_stack(struct dictionary *dictionary, uint32_t parent,
                                  enum special_site site)
{
    struct location_key key = {parent, MODULE_SPECIAL, site};
    Perfd__V1__Stack *stack = ledger_find(dictionary->ledger, LEDGER_STACKS, &key, sizeof(key));

    if (!stack) {
        stack = ledger_put(dictionary->ledger, LEDGER_STACKS, &key, sizeof(key));
        stack->parent = parent;
        stack->site = site;
    }
    return stack->id;
}

static size_t count_capped_stacks(const struct dictionary *dictionary)
{
    return ledger_count(dictionary->ledger, LEDGER_STACKS) - dictionary->extra_stack_count;
}

/* Returns 0 if the stack is new and there are already `limit` of them. */
static uint32_t stack_within(struct dictionary *dictionary, uint32_t parent,
                             struct code_location location, size_t limit)
{
    struct location_key key = {parent, module_of(dictionary, location.binary), location.offset};
    Perfd__V1__Stack *stack = ledger_find(dictionary->ledger, LEDGER_STACKS, &key, sizeof(key));

    if (stack || count_capped_stacks(dictionary) >= limit)
        return stack ? stack->id : 0;
    stack = ledger_put(dictionary->ledger, LEDGER_STACKS, &key, sizeof(key));
    stack->parent = parent;
    stack->site = dictionary_located_site(dictionary, PERFD__V1__SITE__KIND__CODE, location);
    return stack->id;
}

uint32_t dictionary_stack(struct dictionary *dictionary, const struct unwind_result *unwound)
{
    uint32_t stack = unwound->cut ? dictionary_special_stack(dictionary, 0, SITE_CUT) : 0;

    for (size_t depth = 0; depth < unwound->count; depth++) {
        struct code_location location = unwound->frames[unwound->count - 1 - depth];
        struct trail_frame *last = &dictionary->trail[depth];

        if (!last->stack || last->parent != stack || last->location.binary != location.binary ||
            last->location.offset != location.offset)
            *last = (struct trail_frame){location, stack,
                                         stack_within(dictionary, stack, location, STACKS_MAX)};
        stack = last->stack;
        if (!stack)
            break;
    }
    if (stack)
        return stack;

    uint32_t cut = dictionary_special_stack(dictionary, 0, SITE_CUT);
    stack = stack_within(dictionary, cut, unwound->frames[0], STACKS_MAX + STACKS_MAX / 2);
    return stack ? stack : dictionary_special_stack(dictionary, cut, SITE_OTHER);
}

uint32_t dictionary_extra_stack(struct dictionary *dictionary, const struct unwind_result *unwound)
{
    uint32_t stack = unwound->cut ? dictionary_special_stack(dictionary, 0, SITE_CUT) : 0;
    size_t before = count_capped_stacks(dictionary);

    for (size_t depth = unwound->count; depth-- > 0;)
        stack = stack_within(dictionary, stack, unwound->frames[depth], SIZE_MAX);
    dictionary->extra_stack_count += count_capped_stacks(dictionary) - before;
    return stack;
}

uint32_t dictionary_cut_stack(struct dictionary *dictionary, uint32_t stack)
{
    struct ledger *ledger = dictionary->ledger;
    uint32_t cut = dictionary_special_stack(dictionary, 0, SITE_CUT);
    uint32_t id =
        stack ? ((Perfd__V1__Stack *)ledger_row(ledger, LEDGER_STACKS, stack))->site : SITE_OTHER;

    if (id <= SITE_KERNEL)
        return dictionary_special_stack(dictionary, cut, (enum special_site)id);

    const Perfd__V1__Site *site = ledger_row(ledger, LEDGER_SITES, id);
    struct location_key key = {cut, site->module, site->offset};
    if (count_capped_stacks(dictionary) >= STACKS_MAX + STACKS_MAX / 2 &&
        !ledger_find(ledger, LEDGER_STACKS, &key, sizeof(key)))
        return dictionary_special_stack(dictionary, cut, SITE_OTHER);

    Perfd__V1__Stack *row = ledger_put(ledger, LEDGER_STACKS, &key, sizeof(key));
    row->parent = cut;
    row->site = id;
    return row->id;
}
