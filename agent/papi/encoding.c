/* Native events by libpfm: their names, and their numbers for the kernel. */
#include "agent/papi/encoding.h"

#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* pfm_perf_encode_arg_t. Its header redefines what the kernel's own has. */
struct encode_request {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int index;
    int cpu;
    int flags;
    int padding;
};

/* libpfm's index of an event has the PMU's number above this many bits. */
#define EVENT_INDEX_BITS 21

void encoding_initialize(void)
{
    pfm_initialize();
}

const char *encoding_find(const char *event, struct counter_term *term)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes)};
    struct encode_request request = {&attributes, .size = sizeof(request)};
    int result = pfm_get_os_event_encoding(event, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);

    if (result != PFM_SUCCESS)
        return pfm_strerror(result);
    *term = (struct counter_term){
        .type = attributes.type,
        .config = {attributes.config, attributes.config1, attributes.config2},
        .excludes_user = attributes.exclude_user,
        .excludes_kernel = attributes.exclude_kernel,
        .excludes_guest = attributes.exclude_guest,
    };
    return NULL;
}

static bool read_pmu(int index, pfm_pmu_info_t *pmu)
{
    *pmu = (pfm_pmu_info_t){.size = sizeof(*pmu)};
    return pfm_get_pmu_info((pfm_pmu_t)index, pmu) == PFM_SUCCESS;
}

static bool read_event(int index, pfm_event_info_t *event)
{
    *event = (pfm_event_info_t){.size = sizeof(*event)};
    return pfm_get_event_info(index, PFM_OS_NONE, event) == PFM_SUCCESS;
}

static bool is_named(const char *name, const char *text, size_t length)
{
    return strncasecmp(name, text, length) == 0 && !name[length];
}

static bool has_event(const pfm_pmu_info_t *pmu, const char *text)
{
    pfm_event_info_t event;

    /* A PMU that is not present has no first event, but its indexes follow the same rule. */
    for (int i = 0; i < pmu->nevents; i++) {
        if (read_event((int)pmu->pmu << EVENT_INDEX_BITS | i, &event) &&
            (is_named(event.name, text, strcspn(text, ":")) ||
             is_named(event.name, text, strcspn(text, ":."))))
            return true;
    }
    return false;
}

bool encoding_is_foreign(const char *event)
{
    const char *colons = strstr(event, "::");
    pfm_pmu_info_t pmu;
    bool found = false;

    for (int index = 0; index < ENCODING_PMUS_MAX; index++) {
        if (!read_pmu(index, &pmu) ||
            (colons && !is_named(pmu.name, event, (size_t)(colons - event))) ||
            !has_event(&pmu, colons ? colons + 2 : event))
            continue;
        /* Then it is the mask or a modifier that is wrong. */
        if (pmu.is_present)
            return false;
        found = true;
    }
    return found;
}

bool encoding_has_hardware(void)
{
    static const struct counter_definition cycles = {
        .term_count = 1,
        .terms = {{PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES}, .excludes_kernel = true}},
    };
    struct counter_reader reader;
    int result = counter_reader_open(&reader, &cycles, 0, 0);

    counter_reader_close(&reader);
    return result != -ENOENT;
}

static void list_masks(const char *event_name, const pfm_event_info_t *event,
                       counter_visitor *visit, void *context)
{
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        char name[2 * COUNTER_NAME_SIZE];

        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        snprintf(name, sizeof(name), "%s:%s", event_name, mask.name);
        visit(context, &(struct counter_entry){name, mask.desc});
    }
}

void encoding_list(counter_visitor *visit, void *context)
{
    pfm_pmu_info_t pmu;
    pfm_event_info_t event;

    for (int index = 0; index < ENCODING_PMUS_MAX; index++) {
        if (!read_pmu(index, &pmu) || !pmu.is_present || pmu.type == PFM_PMU_TYPE_UNCORE)
            continue;
        for (int i = pmu.first_event; i >= 0 && read_event(i, &event); i = pfm_get_event_next(i)) {
            char name[COUNTER_NAME_SIZE];

            snprintf(name, sizeof(name), "%s::%s", pmu.name, event.name);
            visit(context, &(struct counter_entry){name, event.desc});
            list_masks(name, &event, visit, context);
        }
    }
}
