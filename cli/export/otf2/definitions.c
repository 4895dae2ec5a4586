/* Writes the global definitions. Readers want each kind in order, and each before its first use. */
#include <inttypes.h>
#include <string.h>

#include "cli/export/otf2/trace.h"
#include "shared/util/memory.h"

/* A record must fit a chunk. */
#define STRING_BYTES_MAX (64 * KIB)
#define MACHINE_NODE 0

struct definitions {
    const struct trace *trace;
    const struct profile *profile;
    OTF2_GlobalDefWriter *writer;
    struct map strings;     /* From a text to its reference plus 1. */
    struct map rank_groups; /* The same, from a list of ranks. */
};

static OTF2_StringRef string(struct definitions *definitions, const char *text)
{
    size_t size = strnlen(text, STRING_BYTES_MAX);
    union map_value *known = map_put(&definitions->strings, text, size);

    if (!known->number) {
        char *cut = text_format("%.*s", (int)size, text);
        char *printable = text_escape(cut, TEXT_PRINTABLE);

        known->number = definitions->strings.count;
        OTF2_GlobalDefWriter_WriteString(definitions->writer, (uint32_t)known->number - 1,
                                         printable);
        free(printable);
        free(cut);
    }
    return (uint32_t)known->number - 1;
}

/* The same, and it frees the text. */
static OTF2_StringRef made_string(struct definitions *definitions, char *text)
{
    OTF2_StringRef reference = string(definitions, text);

    free(text);
    return reference;
}

static void write_clock(struct definitions *definitions)
{
    uint64_t since_ns = definitions->trace->selection.window.since_ns;
    uint64_t realtime_ns = definitions->profile->realtime_ns;

    OTF2_GlobalDefWriter_WriteClockProperties(definitions->writer, NS_PER_S, since_ns,
                                              subtract_capped(definitions->trace->end_ns, since_ns),
                                              realtime_ns ? realtime_ns + since_ns
                                                          : OTF2_UNDEFINED_TIMESTAMP);
}

static void write_paradigms(struct definitions *definitions)
{
    static const struct {
        const char *name;
        OTF2_Paradigm paradigm;
        OTF2_ParadigmClass class;
    } paradigms[] = {
        {"MPI", OTF2_PARADIGM_MPI, OTF2_PARADIGM_CLASS_PROCESS},
        {"OpenMP", OTF2_PARADIGM_OPENMP, OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN},
        {"CUDA", OTF2_PARADIGM_CUDA, OTF2_PARADIGM_CLASS_ACCELERATOR},
    };

    for (size_t i = 0; i < LENGTH(paradigms); i++) {
        bool is_used = paradigms[i].paradigm == OTF2_PARADIGM_MPI && definitions->trace->world_size;

        array_for_each(region, &definitions->trace->regions)
            is_used |= region->paradigm == paradigms[i].paradigm;
        if (is_used)
            OTF2_GlobalDefWriter_WriteParadigm(definitions->writer, paradigms[i].paradigm,
                                               string(definitions, paradigms[i].name),
                                               paradigms[i].class);
    }
}

/* The machine comes first, then the hosts, the GPUs, and a node for ranks on unknown hosts. */
static uint32_t host_node(uint32_t host)
{
    return MACHINE_NODE + 1 + host;
}

static uint32_t device_node(const struct profile *profile, size_t device)
{
    return host_node((uint32_t)(profile->hosts.count + device));
}

static void write_node(struct definitions *definitions, uint32_t node, OTF2_StringRef name,
                       const char *class, uint32_t parent, OTF2_SystemTreeDomain domain)
{
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions->writer, node, name,
                                             string(definitions, class), parent);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(definitions->writer, node, domain);
}

static void write_system_tree(struct definitions *definitions)
{
    const struct profile *profile = definitions->profile;

    write_node(definitions, MACHINE_NODE, string(definitions, profile->name), "machine",
               OTF2_UNDEFINED_SYSTEM_TREE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    for (uint32_t i = 0; i < profile->hosts.count; i++)
        write_node(definitions, host_node(i), string(definitions, profile->hosts.items[i]), "node",
                   MACHINE_NODE, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    for (uint32_t i = 0; i < profile->devices.count; i++) {
        const struct device *device = &profile->devices.items[i];

        write_node(definitions, device_node(profile, i),
                   made_string(definitions, text_format("GPU %" PRIu32, device->index)), "device",
                   host_node(device->host), OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE);
    }
    if (profile->ranks.count < definitions->trace->world_size)
        write_node(definitions, device_node(profile, profile->devices.count),
                   string(definitions, "(not recorded)"), "node", MACHINE_NODE,
                   OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
}

static char *process_name(const struct trace *trace, uint32_t group)
{
    if (group < trace->world_size)
        return text_format("MPI Rank %" PRIu32, group);

    const struct process *process =
        &trace->profile->processes.items[trace->groups.items[group].process];
    char *program = process_program(process);
    char *name = text_format("%s, pid %" PRIu32, program, process->row.pid);
    free(program);
    return name;
}

static void write_location_group(struct definitions *definitions, uint32_t index)
{
    const struct profile *profile = definitions->profile;
    const struct trace_group *group = &definitions->trace->groups.items[index];

    if (group->device != PROFILE_NONE) {
        char *owner = process_name(definitions->trace, group->creator);
        char *name = text_format("GPU %" PRIu32 " of %s",
                                 profile->devices.items[group->device].index, owner);

        OTF2_GlobalDefWriter_WriteLocationGroup(
            definitions->writer, index, made_string(definitions, name),
            OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, device_node(profile, group->device),
            group->creator);
        free(owner);
        return;
    }

    uint32_t node = device_node(profile, profile->devices.count);
    if (group->process != PROFILE_NONE)
        node = host_node(profile->files.items[profile->processes.items[group->process].file].host);
    OTF2_GlobalDefWriter_WriteLocationGroup(
        definitions->writer, index,
        made_string(definitions, process_name(definitions->trace, index)),
        OTF2_LOCATION_GROUP_TYPE_PROCESS, node, OTF2_UNDEFINED_LOCATION_GROUP);
}

static char *thread_name(const struct profile *profile, uint32_t index)
{
    const struct thread *thread = index == PROFILE_NONE ? NULL : &profile->threads.items[index];

    if (!thread || thread->number == 0)
        return text_copy("Main thread");
    if (thread->number < 0)
        return text_copy("Other threads");
    if (!thread->row.name || !*thread->row.name)
        return text_format("Thread %" PRId32, thread->number);
    return text_format("Thread %" PRId32 " (%s)", thread->number, thread->row.name);
}

static char *location_name(const struct profile *profile, const struct location_key *key)
{
    if (key->kind == LOCATION_METRICS)
        return text_copy("Metrics");

    char *base = key->kind == LOCATION_STREAM ? text_format("Stream %" PRIu32, key->subject)
                                              : thread_name(profile, key->subject);
    const char *part = key->kind == LOCATION_GPU_CALLS ? ": CUDA calls" : "";
    char *name = key->lane ? text_format("%s%s, lane %" PRIu32, base, part, key->lane + 1)
                           : text_format("%s%s", base, part);
    free(base);
    return name;
}

static void write_location(struct definitions *definitions, uint32_t index)
{
    static const OTF2_LocationType types[] = {
        [LOCATION_THREAD] = OTF2_LOCATION_TYPE_CPU_THREAD,
        [LOCATION_GPU_CALLS] = OTF2_LOCATION_TYPE_CPU_THREAD,
        [LOCATION_STREAM] = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
        [LOCATION_METRICS] = OTF2_LOCATION_TYPE_METRIC,
    };
    const struct trace_location *location = definitions->trace->locations.items[index];

    OTF2_GlobalDefWriter_WriteLocation(
        definitions->writer, index,
        made_string(definitions, location_name(definitions->profile, &location->key)),
        types[location->key.kind], location->event_count, location->key.group);
}

static void write_region(struct definitions *definitions, uint32_t index)
{
    const struct region *region = &definitions->trace->regions.items[index];
    const struct name *name = &definitions->profile->names.items[region->name];
    OTF2_StringRef text = string(definitions, name->text);
    OTF2_StringRef module = string(definitions, name->module);
    OTF2_StringRef file = string(definitions, region->paradigm == OTF2_PARADIGM_MPI ? "MPI" : "");

    OTF2_GlobalDefWriter_WriteRegion(definitions->writer, index, text, text, module, region->role,
                                     region->paradigm, OTF2_REGION_FLAG_NONE, file, 0, 0);
}

/* Group 0 lists the ranks' locations. Communicators with the same members share one of the rest. */
static OTF2_GroupRef rank_group(struct definitions *definitions, const uint64_t *ranks,
                                size_t count)
{
    union map_value *known = map_put(&definitions->rank_groups, ranks, count * sizeof(*ranks));

    if (!known->number) {
        known->number = definitions->rank_groups.count;
        OTF2_GlobalDefWriter_WriteGroup(definitions->writer, (uint32_t)known->number,
                                        string(definitions, ""), OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)count,
                                        ranks);
    }
    return (uint32_t)known->number;
}

/* `ranks` is room for the whole world. */
static void write_communicator(struct definitions *definitions, uint32_t index, uint64_t *ranks)
{
    const struct communicator *communicator = &definitions->trace->communicators.list.items[index];
    size_t split = communicator->first_side_end;
    const char *maker = definitions->profile->names.items[communicator->maker].text;
    OTF2_StringRef name = made_string(
        definitions, communicator->maker ? text_format("Comm %" PRIu32 " (%s)", index, maker)
                                         : text_format("Comm %" PRIu32, index));

    for (size_t i = 0; i < communicator->members.count; i++)
        ranks[i] = communicator->members.items[i].world_rank;

    OTF2_GroupRef group = rank_group(definitions, ranks, split);
    if (communicator_is_inter(communicator))
        OTF2_GlobalDefWriter_WriteInterComm(
            definitions->writer, index, name, group,
            rank_group(definitions, ranks + split, communicator->members.count - split),
            OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    else
        OTF2_GlobalDefWriter_WriteComm(
            definitions->writer, index, name, group,
            communicator->parent == COMMUNICATORS_NONE ? OTF2_UNDEFINED_COMM : communicator->parent,
            OTF2_COMM_FLAG_NONE);
}

static void write_communicators(struct definitions *definitions)
{
    const struct trace *trace = definitions->trace;
    uint64_t *ranks = memory_new(trace->world_size, sizeof(*ranks));

    for (uint32_t i = 0; i < trace->world_size; i++)
        ranks[i] = i;
    OTF2_GlobalDefWriter_WriteGroup(definitions->writer, 0, string(definitions, ""),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, trace->world_size, ranks);

    OTF2_GroupRef world = rank_group(definitions, ranks, trace->world_size);
    OTF2_GlobalDefWriter_WriteComm(definitions->writer, 0, string(definitions, "MPI_COMM_WORLD"),
                                   world, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    for (uint32_t i = 1; i < trace->communicators.list.count; i++)
        write_communicator(definitions, i, ranks);
    for (uint32_t i = 0; i < trace->windows.count; i++)
        OTF2_GlobalDefWriter_WriteRmaWin(
            definitions->writer, i, made_string(definitions, text_format("Window %" PRIu32, i)),
            trace->windows.items[i], OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
    free(ranks);
}

static void write_metric_class(struct definitions *definitions, uint32_t index,
                               OTF2_MetricMemberRef member)
{
    const struct trace_metric *metric = &definitions->trace->metrics.items[index];
    const char *text = definitions->profile->names.items[metric->name].text;
    OTF2_StringRef name = metric->suffix
                              ? made_string(definitions, text_format("%s %s", text, metric->suffix))
                              : string(definitions, text);
    OTF2_StringRef unit = string(definitions, metric->unit);

    OTF2_GlobalDefWriter_WriteMetricMember(definitions->writer, member, name, name, metric->type,
                                           metric->mode, OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0,
                                           unit);
    OTF2_GlobalDefWriter_WriteMetricClass(
        definitions->writer, index, 1, &member, OTF2_METRIC_ASYNCHRONOUS,
        metric->is_series ? OTF2_RECORDER_KIND_ABSTRACT : OTF2_RECORDER_KIND_CPU);
}

static void write_metrics(struct definitions *definitions)
{
    OTF2_MetricMemberRef member = 0;

    for (uint32_t i = 0; i < definitions->trace->metrics.count; i++) {
        const struct trace_metric *metric = &definitions->trace->metrics.items[i];
        bool is_hosts = metric->scope_kind == OTF2_SCOPE_SYSTEM_TREE_NODE;

        if (metric->is_instance)
            OTF2_GlobalDefWriter_WriteMetricInstance(
                definitions->writer, i, metric->class, metric->recorder, metric->scope_kind,
                is_hosts ? host_node(metric->scope) : metric->scope);
        else
            write_metric_class(definitions, i, member++);
    }
}

void trace_write_definitions(struct trace *trace)
{
    struct definitions definitions = {trace, trace->profile,
                                      .writer = OTF2_Archive_GetGlobalDefWriter(trace->archive)};

    if (!definitions.writer)
        return;
    write_clock(&definitions);
    string(&definitions, "");
    write_paradigms(&definitions);

    OTF2_StringRef bytes = string(&definitions, "bytes");
    OTF2_GlobalDefWriter_WriteAttribute(definitions.writer, ATTRIBUTE_BYTES, bytes,
                                        string(&definitions, "Copied or set"), OTF2_TYPE_UINT64);
    write_system_tree(&definitions);
    for (uint32_t i = 0; i < trace->groups.count; i++)
        write_location_group(&definitions, i);
    for (uint32_t i = 0; i < trace->locations.count; i++)
        write_location(&definitions, i);
    for (uint32_t i = 0; i < trace->regions.count; i++)
        write_region(&definitions, i);
    if (trace->world_size)
        write_communicators(&definitions);
    write_metrics(&definitions);
    map_finish(&definitions.strings);
    map_finish(&definitions.rank_groups);
}
