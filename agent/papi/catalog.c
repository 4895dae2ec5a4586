/* The names of counters, and how each can be counted here. */
#include "agent/papi/catalog.h"

#include <locale.h>
#include <papi.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "agent/papi/encoding.h"
#include "agent/papi/formula.h"
#include "shared/util/macros.h"

/* The kernel's names for presets, for processors that PAPI has no table of. */
static const struct {
    const char *preset;
    const char *event;
} generic_events[] = {
    {"PAPI_TOT_CYC", "perf::CYCLES"},
    {"PAPI_REF_CYC", "perf::REF-CYCLES"},
    {"PAPI_TOT_INS", "perf::INSTRUCTIONS"},
    {"PAPI_BR_INS", "perf::BRANCHES"},
    {"PAPI_BR_MSP", "perf::BRANCH-MISSES"},
    {"PAPI_L1_DCR", "perf::L1-DCACHE-LOADS"},
    {"PAPI_L1_LDM", "perf::L1-DCACHE-LOAD-MISSES"},
    {"PAPI_L1_ICM", "perf::L1-ICACHE-LOAD-MISSES"},
    {"PAPI_TLB_IM", "perf::ITLB-LOAD-MISSES"},
};

static bool has_library;
static char trouble[COUNTER_REASON_SIZE / 2];

static unsigned long identify_thread(void)
{
    return (unsigned long)syscall(SYS_gettid);
}

void catalog_adopt_thread(void)
{
    uselocale(LC_GLOBAL_LOCALE);
}

static void initialize(void)
{
    static bool initialized;

    catalog_adopt_thread();
    if (initialized)
        return;
    initialized = true;

    int result = PAPI_library_init(PAPI_VER_CURRENT);
    has_library = result == PAPI_VER_CURRENT && PAPI_thread_init(identify_thread) == PAPI_OK;

    const PAPI_component_info_t *component =
        has_library ? PAPI_get_component_info(PAPI_get_component_index("perf_event")) : NULL;
    if (!has_library)
        snprintf(trouble, sizeof(trouble), "PAPI does not start (%s)",
                 result < 0 ? PAPI_strerror(result) : "it is not the version that perfd needs");
    else if (!component || component->disabled)
        snprintf(trouble, sizeof(trouble), "PAPI's perf_event component is off (%.128s)",
                 component ? component->disabled_reason : "it was not built");
    encoding_initialize();
}

PRINTF_LIKE(2) static void explain(struct counter_definition *definition, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(definition->reason, sizeof(definition->reason), format, arguments);
    va_end(arguments);
}

/* PAPI_event_name_to_code knows only the presets that this processor has. */
static bool find_preset(const char *name, PAPI_event_info_t *info)
{
    int code = PAPI_PRESET_MASK;

    for (int left = PAPI_MAX_PRESET_EVENTS; has_library && left > 0; left--, code++) {
        if (PAPI_get_event_info(code, info) == PAPI_OK && strcasecmp(info->symbol, name) == 0)
            return true;
    }
    return false;
}

static const char *find_generic_event(const char *preset)
{
    for (size_t i = 0; i < LENGTH(generic_events); i++) {
        if (strcasecmp(generic_events[i].preset, preset) == 0)
            return generic_events[i].event;
    }
    return NULL;
}

static bool add_term(struct counter_definition *definition, const char *event, double factor)
{
    struct counter_term *term = &definition->terms[definition->term_count];
    const char *problem = encoding_find(event, term);

    if (problem) {
        explain(definition, "%s", problem);
        definition->term_count = 0;
        return false;
    }
    term->factor = factor;
    definition->term_count++;
    return true;
}

static void define_preset(struct counter_definition *definition, const PAPI_event_info_t *info)
{
    const char *generic = find_generic_event(definition->event);
    double factors[COUNTER_TERMS_MAX];

    if (!info->count && generic) {
        snprintf(definition->event, sizeof(definition->event), "%s", generic);
        add_term(definition, generic, 1);
    } else if (!info->count) {
        explain(definition, "PAPI does not define it for this processor");
    } else if (!formula_find_factors(info->derived, info->postfix, info->count, factors)) {
        explain(definition, "it is not a sum of events, so it cannot be added up; ask for those "
                            "that `papi_avail -e` names for it");
    } else {
        for (unsigned i = 0; i < info->count && add_term(definition, info->name[i], factors[i]);)
            i++;
    }
}

/* These happen in the kernel alone, so counting them for user code would give 0. */
static bool happens_in_kernel(const struct counter_term *term)
{
    enum {
        CGROUP_SWITCHES = 11 /* Headers before Linux 5.13 lack it. */
    };

    return term->type == PERF_TYPE_SOFTWARE &&
           (term->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            term->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS || term->config[0] == CGROUP_SWITCHES);
}

/* Returns whether the name is one that some machine has. */
static bool define_native(struct counter_definition *definition)
{
    struct counter_term *term = &definition->terms[0];
    size_t length = strlen(definition->event);
    int code;

    if (add_term(definition, definition->event, 1)) {
        if (happens_in_kernel(term) && term->excludes_kernel) {
            snprintf(definition->event + length, sizeof(definition->event) - length, ":u=1:k=1");
            term->excludes_kernel = term->excludes_user = false;
        }
        if (term->type == PERF_TYPE_SOFTWARE && term->config[0] <= PERF_COUNT_SW_TASK_CLOCK)
            strcpy(definition->unit, "ns");
        return true;
    }

    const PAPI_component_info_t *component =
        has_library && PAPI_event_name_to_code(definition->event, &code) == PAPI_OK
            ? PAPI_get_component_info(PAPI_get_event_component(code))
            : NULL;
    if (component && strcmp(component->name, "perf_event") != 0) {
        explain(definition,
                "it belongs to PAPI's %s component, and not to a thread; read it with a --plugin",
                component->name);
        return true;
    }
    if (!encoding_is_foreign(definition->event))
        return false;
    explain(definition, "it is an event of another processor");
    return true;
}

static bool kernel_counts(struct counter_definition *definition)
{
    struct counter_reader reader;
    int code = -counter_reader_open(&reader, definition, 0, 0);

    counter_reader_close(&reader);
    if (code == EACCES || code == EPERM)
        explain(definition,
                "this user may not count it; as root, run `sysctl kernel.perf_event_paranoid=%d`, "
                "and in a container allow perf_event_open",
                definition->terms[0].excludes_kernel ? 2 : 1);
    else if (code && !encoding_has_hardware() && counter_needs_hardware(definition))
        explain(definition, "this machine has no hardware counters, as is usual in a virtual one");
    else if (code)
        explain(definition, "the kernel cannot count it here (%s)",
                code == ENOENT ? "no such event" : strerror(code));
    return code == 0;
}

static bool papi_counts(struct counter_definition *definition)
{
    int set = PAPI_NULL;

    if (trouble[0]) {
        explain(definition, "%s", trouble);
        return false;
    }

    int result = PAPI_create_eventset(&set);
    if (result == PAPI_OK) {
        result = PAPI_add_named_event(set, definition->event);
        PAPI_cleanup_eventset(set);
        PAPI_destroy_eventset(&set);
    }
    if (result != PAPI_OK)
        explain(definition, "PAPI cannot count it here (%s)", PAPI_strerror(result));
    return result == PAPI_OK;
}

/* An event's modifiers have equal signs too, but only after a colon. */
static bool split_alias(const char *text, struct counter_definition *definition)
{
    size_t length = strcspn(text, "=:");
    bool has_alias = text[length] == '=';
    const char *event = has_alias ? text + length + 1 : text;

    if (!length || !*event || strlen(text) > COUNTER_NAME_SIZE - sizeof(":u=1:k=1")) {
        explain(definition, "it is neither EVENT nor ALIAS=EVENT");
        return false;
    }
    snprintf(definition->name, sizeof(definition->name), "%.*s",
             (int)(has_alias ? length : strlen(text)), text);
    snprintf(definition->event, sizeof(definition->event), "%s", event);
    return true;
}

bool catalog_define(const char *text, struct counter_definition *definition)
{
    static PAPI_event_info_t info;

    initialize();
    *definition = (struct counter_definition){0};
    if (!split_alias(text, definition))
        return false;

    bool may_be_preset = strncasecmp(definition->event, "PAPI_", strlen("PAPI_")) == 0;
    info.count = 0;
    if (may_be_preset && (find_preset(definition->event, &info) ||
                          (!has_library && find_generic_event(definition->event))))
        define_preset(definition, &info);
    else if (!define_native(definition))
        return false;

    if (definition->term_count && kernel_counts(definition))
        definition->method = papi_counts(definition) ? COUNTER_BY_PAPI : COUNTER_BY_KERNEL;
    return true;
}

void catalog_list(counter_visitor *visit, void *context)
{
    static PAPI_event_info_t info;
    int code = PAPI_PRESET_MASK;

    initialize();
    for (int left = PAPI_MAX_PRESET_EVENTS; has_library && left > 0; left--, code++) {
        if (PAPI_get_event_info(code, &info) == PAPI_OK && info.symbol[0])
            visit(context, &(struct counter_entry){info.symbol, info.long_descr});
    }
    encoding_list(visit, context);
}

int catalog_preset_code(const char *name)
{
    static PAPI_event_info_t info;

    initialize();
    return find_preset(name, &info) ? (int)info.event_code : 0;
}

const char *catalog_preset_name(int code)
{
    static PAPI_event_info_t info;

    initialize();
    if (!has_library || (uint32_t)code - (uint32_t)PAPI_PRESET_MASK >= PAPI_MAX_PRESET_EVENTS)
        return NULL;
    return PAPI_get_event_info(code, &info) == PAPI_OK && info.symbol[0] ? info.symbol : NULL;
}
