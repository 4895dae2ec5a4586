/* Decides what the settings add up to: precedence, contradictions, and what follows from them. */
#include "cli/options/resolve.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "cli/options/values.h"

/* The settings in force, from the weakest to the strongest. */
typedef ARRAY(const struct setting *) selection;

/* Two options that cannot both hold, if both are given and the values are as `applies` says. */
struct contradiction {
    const char *one;
    const char *other;
    bool (*applies)(const struct options *options);
    const char *reason;
};

static bool is_lossless_on_a_budget(const struct options *options)
{
    return (options->daemon.agent.flags & AGENT_LOSSLESS) && options->daemon.agent.budget_ppm;
}

static bool has_ranks_but_no_timeline(const struct options *options)
{
    return !options->daemon.timeline && options->daemon.timeline_ranks.count;
}

static bool is_delayed(const struct options *options)
{
    return options->delay_ns > 0;
}

static bool is_delayed_and_paused(const struct options *options)
{
    return is_delayed(options) && (options->daemon.agent.flags & AGENT_START_PAUSED);
}

static const struct contradiction contradictions[] = {
    {"lossless", "budget", is_lossless_on_a_budget, "a lossless recording has no budget"},
    {"timeline", "timeline-ranks", has_ranks_but_no_timeline, "no rank has a timeline"},
    {"start-paused", "delay", is_delayed_and_paused, "each says when recording starts"},
    {"capture", "delay", is_delayed, "each says when recording starts"},
};

static int contradict(const struct setting *one, const struct setting *other, const char *reason,
                      struct error *error)
{
    return error_set(error, EINVAL, "%s contradicts %s: %s; drop one of them", one->place,
                     other->place, reason);
}

static const struct setting *strongest(const selection *chosen, const char *name)
{
    for (size_t i = chosen->count; i-- > 0;) {
        if (strcmp(chosen->items[i]->type->name, name) == 0)
            return chosen->items[i];
    }
    return NULL;
}

/* Drops an option's settings from origins weaker than `origin`. */
static void overrule(selection *chosen, const struct option_type *type, enum origin origin)
{
    size_t kept = 0;

    array_for_each(setting, chosen) {
        if ((*setting)->type != type || (*setting)->origin >= origin)
            chosen->items[kept++] = *setting;
    }
    chosen->count = kept;
}

static void choose(selection *chosen, const setting_list *settings)
{
    for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++) {
        array_for_each(setting, settings) {
            if (setting->origin == origin)
                array_append(chosen, setting);
        }
    }
    for (const struct option_type *type = option_types; type->name; type++) {
        const struct setting *winner = strongest(chosen, type->name);

        if (winner && !(type->traits & OPTION_MERGES))
            overrule(chosen, type, winner->origin);
    }
}

static int apply(struct options *options, const selection *chosen, struct error *error)
{
    struct error cause;

    options_finish(options);
    *options = (struct options){.operands = options->operands};
    for (const struct option_type *type = option_types; type->name; type++) {
        if (type->initial && type->set(options, type->initial, error) < 0)
            return -EINVAL;
    }
    for (size_t i = 0; i < chosen->count; i++) {
        const struct setting *setting = chosen->items[i];

        if (setting->type->set && setting->type->set(options, setting->value, &cause) < 0)
            return error_set(error, EINVAL, "%s: %s", setting->place, cause.text);
    }
    return 0;
}

static int settle(struct options *options, selection *chosen, const struct contradiction *pair,
                  struct error *error)
{
    const struct setting *one = strongest(chosen, pair->one);
    const struct setting *other = strongest(chosen, pair->other);

    if (!one || !other || !pair->applies(options))
        return 0;
    if (one->origin == other->origin)
        return contradict(one, other, pair->reason, error);
    overrule(chosen, (one->origin < other->origin ? one : other)->type, ORIGIN_COUNT);
    return apply(options, chosen, error);
}

/* Returns the last setting of an option from one origin, or from any, that lists the source. */
static const struct setting *find_listing(const selection *chosen, const char *name,
                                          enum source_id id, const struct setting *same_origin_as)
{
    for (size_t i = chosen->count; i-- > 0;) {
        const struct setting *setting = chosen->items[i];
        struct error ignored;
        uint32_t sources;

        if (strcmp(setting->type->name, name) == 0 &&
            (!same_origin_as || setting->origin == same_origin_as->origin) &&
            option_parse_sources(setting->value, &sources, &ignored) == 0 && sources & 1U << id)
            return setting;
    }
    return NULL;
}

static int check_source(const struct options *options, const selection *chosen, enum source_id id,
                        struct error *error)
{
    const struct setting *without = find_listing(chosen, "without", id, NULL);
    if (!without)
        return 0;

    bool off = !(options->daemon.sources & 1U << id);
    const struct setting *user = find_listing(chosen, "with", id, without);
    if (!user && off)
        user = find_listing(chosen, "require", id, NULL);
    if (!user && off && id == SOURCE_REGIONS)
        user = strongest(chosen, "capture");
    if (!user)
        return 0;

    char reason[64];
    snprintf(reason, sizeof(reason), "it needs the source %s", source_name(id));
    return contradict(user, without, reason, error);
}

static void add_fact(struct options *options, const selection *chosen,
                     const struct option_type *type)
{
    bool adds_up = type->traits & (OPTION_REPEATS | OPTION_MERGES);
    char *values = NULL;

    array_for_each(setting, chosen) {
        if ((*setting)->type != type)
            continue;

        char *earlier = values;
        values = earlier && adds_up ? text_format("%s, %s", earlier, (*setting)->value)
                                    : text_copy((*setting)->value);
        free(earlier);
    }
    if (values && (!type->initial || strcasecmp(values, type->initial) != 0))
        array_append(&options->daemon.facts, text_format("option.%s=%s", type->name, values));
    free(values);
}

static void add_consequences(struct options *options, const selection *chosen)
{
    struct agent_settings *agent = &options->daemon.agent;
    const struct setting *output = strongest(chosen, "output");

    options->output_is_flag = output && output->origin == ORIGIN_FLAG;
    options->daemon.net.keeps_copy = options->output || !options->daemon.net.url;
    if (agent->flags & AGENT_LOSSLESS) {
        agent->budget_ppm = 0;
        options->daemon.net.spool_bytes = UINT64_MAX;
    }
    if (agent->capture_first)
        agent->flags |= AGENT_START_PAUSED;
    if (!(options->daemon.sources & 1U << SOURCE_REGIONS))
        agent->flags |= AGENT_NO_REGIONS;
    if (options->daemon.sources & 1U << SOURCE_HEAP)
        agent->flags |= AGENT_HEAP;
    for (const struct option_type *type = option_types; type->name; type++) {
        if (!(type->traits & OPTION_NOT_A_FACT))
            add_fact(options, chosen, type);
    }
}

int options_resolve(struct options *options, const setting_list *settings, struct error *error)
{
    selection chosen = {0};

    choose(&chosen, settings);
    int result = apply(options, &chosen, error);
    for (size_t i = 0; result == 0 && i < LENGTH(contradictions); i++)
        result = settle(options, &chosen, &contradictions[i], error);
    for (enum source_id id = 0; result == 0 && id < SOURCE_COUNT; id++)
        result = check_source(options, &chosen, id, error);
    if (result == 0)
        add_consequences(options, &chosen);
    array_finish(&chosen);
    return result;
}
