/*
 * The library that NVTX_INJECTION64_PATH names. Each copy of NVTX in the process loads it at its
 * first call, and has it fill in a table of functions.
 *
 * A domain's handle is its number, and a registered string's is its region's id.
 */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "agent/attributes.h"
#include "agent/nvtx/events.h"
#include "agent/nvtx/labels.h"
#include "agent/ranges.h"
#include "shared/util/macros.h"

/* Its buffer lasts to the end of the block. */
#define NARROW(text) labels_narrow((char[LABEL_SIZE_MAX]){0}, text)

static int message_type(const nvtxEventAttributes_t *event)
{
    bool has_message =
        event && event->size >= offsetof(nvtxEventAttributes_t, message) + sizeof(event->message);

    return has_message ? event->messageType : NVTX_MESSAGE_UNKNOWN;
}

static uint32_t name_event(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    int type = message_type(event);

    if (type == NVTX_MESSAGE_TYPE_REGISTERED && event->message.registered)
        return (uint32_t)(uintptr_t)event->message.registered;

    const char *prefix = events_domain_text((uintptr_t)domain);
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        return labels_name(prefix, NARROW(event->message.unicode));
    return labels_name(prefix, type == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL);
}

static void mark_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    int type = message_type(event);

    if (type == NVTX_MESSAGE_TYPE_REGISTERED)
        events_mark(0, perfd_module_region_text(name_event(domain, event)));
    else if (type == NVTX_MESSAGE_TYPE_UNICODE)
        events_mark((uintptr_t)domain, NARROW(event->message.unicode));
    else
        events_mark((uintptr_t)domain,
                    type == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL);
}

static void mark(const nvtxEventAttributes_t *event)
{
    mark_in(NULL, event);
}

static void mark_narrow(const char *text)
{
    events_mark(0, text);
}

static void mark_wide(const wchar_t *text)
{
    events_mark(0, NARROW(text));
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return perfd_module_span_start(name_event(domain, event));
}

static nvtxRangeId_t start(const nvtxEventAttributes_t *event)
{
    return start_in(NULL, event);
}

static nvtxRangeId_t start_narrow(const char *text)
{
    return perfd_module_span_start(labels_name(NULL, text));
}

static nvtxRangeId_t start_wide(const wchar_t *text)
{
    return start_narrow(NARROW(text));
}

static void end(nvtxRangeId_t id)
{
    perfd_module_span_stop(id);
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    perfd_module_span_stop(id);
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return events_push((uintptr_t)domain, name_event(domain, event));
}

static int push(const nvtxEventAttributes_t *event)
{
    return push_in(NULL, event);
}

static int push_narrow(const char *text)
{
    return events_push(0, labels_name(NULL, text));
}

static int push_wide(const wchar_t *text)
{
    return push_narrow(NARROW(text));
}

static int pop_in(nvtxDomainHandle_t domain)
{
    return events_pop((uintptr_t)domain);
}

static int pop(void)
{
    return events_pop(0);
}

static void name_thread_wide(uint32_t id, const wchar_t *text)
{
    events_name_thread(id, NARROW(text));
}

static nvtxStringHandle_t register_narrow(nvtxDomainHandle_t domain, const char *text)
{
    return (nvtxStringHandle_t)(uintptr_t)labels_name(events_domain_text((uintptr_t)domain), text);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    return register_narrow(domain, NARROW(text));
}

static nvtxDomainHandle_t create_narrow(const char *text)
{
    return (nvtxDomainHandle_t)events_domain(text);
}

static nvtxDomainHandle_t create_wide(const wchar_t *text)
{
    return create_narrow(NARROW(text));
}

/* The conditional has the compiler check the function against NVTX's type for that call. */
#define ENTRY(module, call, function) \
    [NVTX_CBID_##module##_##call] =   \
        (NvtxFunctionPointer)(1 ? (function) : (nvtx##call##_impl_fntype)0)

static const NvtxFunctionPointer core_functions[] = {
    ENTRY(CORE, MarkEx, mark),
    ENTRY(CORE, MarkA, mark_narrow),
    ENTRY(CORE, MarkW, mark_wide),
    ENTRY(CORE, RangeStartEx, start),
    ENTRY(CORE, RangeStartA, start_narrow),
    ENTRY(CORE, RangeStartW, start_wide),
    ENTRY(CORE, RangeEnd, end),
    ENTRY(CORE, RangePushEx, push),
    ENTRY(CORE, RangePushA, push_narrow),
    ENTRY(CORE, RangePushW, push_wide),
    ENTRY(CORE, RangePop, pop),
    ENTRY(CORE, NameOsThreadA, events_name_thread),
    ENTRY(CORE, NameOsThreadW, name_thread_wide),
};

static const NvtxFunctionPointer domain_functions[] = {
    ENTRY(CORE2, DomainMarkEx, mark_in),
    ENTRY(CORE2, DomainRangeStartEx, start_in),
    ENTRY(CORE2, DomainRangeEnd, end_in),
    ENTRY(CORE2, DomainRangePushEx, push_in),
    ENTRY(CORE2, DomainRangePop, pop_in),
    ENTRY(CORE2, DomainRegisterStringA, register_narrow),
    ENTRY(CORE2, DomainRegisterStringW, register_wide),
    ENTRY(CORE2, DomainCreateA, create_narrow),
    ENTRY(CORE2, DomainCreateW, create_wide),
};

/* NVTX makes the calls that are left out do nothing. */
static bool fill_table(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                       const NvtxFunctionPointer *functions, size_t count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;

    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || !table)
        return false;
    for (size_t id = 0; id < MIN(count, size); id++) {
        if (functions[id] && table[id])
            *table[id] = functions[id];
    }
    return true;
}

AGENT_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);

    if (!callbacks || callbacks->struct_size < sizeof(*callbacks) ||
        !fill_table(callbacks, NVTX_CB_MODULE_CORE, core_functions, LENGTH(core_functions)))
        return 0;
    /* The first libnvToolsExt had no domains. */
    fill_table(callbacks, NVTX_CB_MODULE_CORE2, domain_functions, LENGTH(domain_functions));
    return 1;
}

/* What libnvToolsExt, the library before the headers of NVTX 3, may look for instead. */
AGENT_EXPORT int InitializeInjectionNvtx(NvtxGetExportTableFunc_t get_table)
{
    return InitializeInjectionNvtx2(get_table);
}
