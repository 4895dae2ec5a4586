/* Reads the options for what is recorded, when, and where to. */
#include "cli/options/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/options/pattern.h"
#include "cli/options/values.h"

#define RATE_MAX_HZ 10000
#define PPM_PER_PERCENT 10000

static int parse_flag(const char *text, uint64_t *flags, enum agent_flag flag, struct error *error)
{
    bool on = false;
    int result = option_parse_switch(text, &on, error);

    *flags = on ? *flags | flag : *flags & ~(uint64_t)flag;
    return result;
}

int option_set_output(struct options *options, const char *value, struct error *error)
{
    free(options->output);
    options->output = text_copy(value);
    return pattern_check(value, error);
}

int option_set_force(struct options *options, const char *value, struct error *error)
{
    return option_parse_switch(value, &options->force, error);
}

int option_set_label(struct options *options, const char *value, struct error *error)
{
    size_t key_length = strcspn(value, "=");

    if (key_length == 0 || !value[key_length])
        return error_set(error, EINVAL, "'%s' is not KEY=VALUE, such as mesh=fine", value);

    char *label = text_format("label.%s", value);
    array_for_each(fact, &options->daemon.facts) {
        if (strncmp(*fact, label, strcspn(label, "=") + 1) == 0) {
            free(*fact);
            *fact = label;
            return 0;
        }
    }
    array_append(&options->daemon.facts, label);
    return 0;
}

static int parse_switched_sources(const char *text, uint32_t *sources, struct error *error)
{
    int result = option_parse_sources(text, sources, error);

    if (result == 0 && *sources & REQUIRED_COUNTERS)
        return error_set(error, EINVAL, "counters are chosen with --counters");
    return result;
}

int option_set_with(struct options *options, const char *value, struct error *error)
{
    uint32_t sources;
    int result = parse_switched_sources(value, &sources, error);

    options->daemon.sources |= sources;
    return result;
}

int option_set_without(struct options *options, const char *value, struct error *error)
{
    uint32_t sources;
    int result = parse_switched_sources(value, &sources, error);

    options->daemon.sources &= ~sources;
    return result;
}

int option_set_require(struct options *options, const char *value, struct error *error)
{
    uint32_t sources;
    int result = option_parse_sources(value, &sources, error);

    options->required_sources |= sources;
    return result;
}

int option_set_rate(struct options *options, const char *value, struct error *error)
{
    return option_parse_number(value, 1, RATE_MAX_HZ, &options->daemon.rate_hz, error);
}

int option_set_timeline(struct options *options, const char *value, struct error *error)
{
    return option_parse_switch(value, &options->daemon.timeline, error);
}

int option_set_timeline_ranks(struct options *options, const char *value, struct error *error)
{
    array_finish(&options->daemon.timeline_ranks);
    if (strcasecmp(value, "all") == 0)
        return 0;
    return rank_list_parse(value, &options->daemon.timeline_ranks, error);
}

int option_set_budget(struct options *options, const char *value, struct error *error)
{
    char *end;
    double ppm = strtod(value, &end) * PPM_PER_PERCENT + 0.5;
    bool decimal = end == value + strspn(value, "0123456789.");

    end += strspn(end, " ");
    if (strcasecmp(value, "off") == 0)
        options->daemon.agent.budget_ppm = 0;
    else if (decimal && (!*end || strcmp(end, "%") == 0) && ppm >= 1 &&
             ppm < 100 * PPM_PER_PERCENT + 1)
        options->daemon.agent.budget_ppm = (uint64_t)ppm;
    else
        return error_set(error, EINVAL, "'%s' is neither off nor a percentage above 0, up to 100",
                         value);
    return 0;
}

int option_set_lossless(struct options *options, const char *value, struct error *error)
{
    return parse_flag(value, &options->daemon.agent.flags, AGENT_LOSSLESS, error);
}

int option_set_ring_size(struct options *options, const char *value, struct error *error)
{
    uint64_t bytes;
    uint64_t rounded = AGENT_RING_BYTES_MIN;

    if (quantity_parse_size(value, &bytes, error) < 0)
        return -EINVAL;
    if (bytes < AGENT_RING_BYTES_MIN || bytes > AGENT_RING_BYTES_MAX)
        return error_set(error, EINVAL, "'%s' is not a size from %" PRIu64 "K to %" PRIu64 "G",
                         value, AGENT_RING_BYTES_MIN / KIB, AGENT_RING_BYTES_MAX / GIB);
    while (rounded < bytes)
        rounded *= 2;
    options->daemon.agent.ring_bytes = rounded;
    return 0;
}

int option_set_max_size(struct options *options, const char *value, struct error *error)
{
    if (quantity_parse_size(value, &options->daemon.max_bytes, error) < 0)
        return -EINVAL;
    if (options->daemon.max_bytes < KIB)
        return error_set(error, EINVAL, "'%s' is less than 1K; give a size such as 500M", value);
    return 0;
}

int option_set_start_paused(struct options *options, const char *value, struct error *error)
{
    return parse_flag(value, &options->daemon.agent.flags, AGENT_START_PAUSED, error);
}

int option_set_delay(struct options *options, const char *value, struct error *error)
{
    return quantity_parse_time(value, &options->delay_ns, error);
}

int option_set_hang_after(struct options *options, const char *value, struct error *error)
{
    options->daemon.hang_ns = 0;
    return strcasecmp(value, "off") == 0
               ? 0
               : quantity_parse_time(value, &options->daemon.hang_ns, error);
}

int option_set_duration(struct options *options, const char *value, struct error *error)
{
    if (quantity_parse_time(value, &options->duration_ns, error) < 0)
        return -EINVAL;
    if (options->duration_ns == 0)
        return error_set(error, EINVAL, "'%s' would record nothing; give a time such as 30s",
                         value);
    return 0;
}

/* "100-110", or "100" alone. */
static bool parse_calls(const char *text, uint64_t *first, uint64_t *last)
{
    struct error ignored;
    char *first_text = text_copy(text);
    char *dash = strchr(first_text, '-');

    if (dash)
        *dash = '\0';
    bool valid = quantity_parse_count(first_text, first, &ignored) == 0 &&
                 quantity_parse_count(dash ? dash + 1 : first_text, last, &ignored) == 0;
    free(first_text);
    return valid && *first >= 1 && *first <= *last;
}

int option_set_capture(struct options *options, const char *value, struct error *error)
{
    struct agent_settings *agent = &options->daemon.agent;
    const char *colon = strrchr(value, ':');

    if (!colon || colon == value ||
        !parse_calls(colon + 1, &agent->capture_first, &agent->capture_last))
        return error_set(error, EINVAL,
                         "'%s' is not REGION:FIRST-LAST, such as step:100-110; calls count from 1",
                         value);
    if (colon - value >= AGENT_CAPTURE_NAME_MAX)
        return error_set(error, EINVAL, "the region's name is longer than %d bytes",
                         AGENT_CAPTURE_NAME_MAX - 1);
    snprintf(agent->capture_region, sizeof(agent->capture_region), "%.*s", (int)(colon - value),
             value);
    return 0;
}

int option_set_include(struct options *options, const char *value, struct error *error UNUSED)
{
    array_append(&options->daemon.include, text_copy(value));
    return 0;
}

int option_set_exclude(struct options *options, const char *value, struct error *error UNUSED)
{
    array_append(&options->daemon.exclude, text_copy(value));
    return 0;
}

int option_set_symbols(struct options *options, const char *value, struct error *error)
{
    size_t length = strcspn(value, "=");

    if (length == 0 || !value[length] || !value[length + 1])
        return error_set(error, EINVAL, "'%s' is not BINARY=FILE, such as app=app.debug", value);
    array_append(&options->daemon.symbols, text_copy(value));
    return 0;
}

int option_set_max_depth(struct options *options, const char *value, struct error *error)
{
    return option_parse_number(value, 0, INT32_MAX, &options->daemon.max_depth, error);
}

int option_set_max_perf_events(struct options *options, const char *value, struct error *error)
{
    return option_parse_number(value, 0, INT32_MAX, &options->daemon.max_perf_events, error);
}

int option_set_quiet(struct options *options, const char *value, struct error *error)
{
    return option_parse_switch(value, &options->quiet, error);
}

int option_set_name(struct options *options, const char *value, UNUSED struct error *error)
{
    array_append(&options->names, text_copy(value));
    return 0;
}

int option_set_inject(struct options *options, const char *value, struct error *error)
{
    return option_parse_switch(value, &options->daemon.injects, error);
}

int option_set_slurm_job(struct options *options, const char *value, struct error *error)
{
    if (value[strspn(value, "0123456789._")])
        return error_set(error, EINVAL, "'%s' is no job id; `squeue --me` lists yours", value);
    free(options->slurm_job);
    options->slurm_job = text_copy(value);
    return 0;
}
