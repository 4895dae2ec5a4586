/* Drives the OTF2 library. Its calls are not checked one by one, since each failure calls back. */
#include <stdarg.h>

#include "cli/export/otf2/trace.h"
#include "shared/util/memory.h"

/* The most that a group's definition takes for each member. */
#define MEMBER_BYTES 9
/* Room for the longest string, escaped. */
#define DEFINITION_CHUNK_BYTES_MIN (2 * OTF2_CHUNK_SIZE_MIN)

static OTF2_ErrorCode note_failure(void *context, const char *file UNUSED, uint64_t line UNUSED,
                                   const char *function UNUSED, OTF2_ErrorCode code,
                                   const char *format UNUSED, va_list arguments UNUSED)
{
    struct trace *trace = context;

    if (code > OTF2_SUCCESS && !trace->failure)
        trace->failure = text_copy(OTF2_Error_GetDescription(code));
    return code;
}

static OTF2_FlushType flush_always(void *context UNUSED, OTF2_FileType type UNUSED,
                                   OTF2_LocationRef location UNUSED, void *writer UNUSED,
                                   bool is_final UNUSED)
{
    return OTF2_FLUSH;
}

/* Refusing a second chunk makes the library write the first. */
static void *allocate_chunk(void *context UNUSED, OTF2_FileType type UNUSED,
                            OTF2_LocationRef location UNUSED, void **chunk, uint64_t size_bytes)
{
    return *chunk ? NULL : (*chunk = memory_resize(NULL, 1, size_bytes));
}

static void free_chunk(void *context UNUSED, OTF2_FileType type UNUSED,
                       OTF2_LocationRef location UNUSED, void **chunk, bool is_final UNUSED)
{
    free(*chunk);
    *chunk = NULL;
}

static void open_archive(struct trace *trace, const char *folder)
{
    static const OTF2_FlushCallbacks flushing = {flush_always, NULL};
    static const OTF2_MemoryCallbacks memory = {allocate_chunk, free_chunk};
    uint64_t definition_chunk_bytes =
        DEFINITION_CHUNK_BYTES_MIN + (uint64_t)MEMBER_BYTES * trace->world_size;

    trace->archive =
        OTF2_Archive_Open(folder, TRACE_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          definition_chunk_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!trace->archive) {
        trace->failure = trace->failure ?: text_copy("the OTF2 library cannot start a trace");
        return;
    }
    OTF2_Archive_SetFlushCallbacks(trace->archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(trace->archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(trace->archive);
    OTF2_Archive_SetCreator(trace->archive, "perfd " PERFD_VERSION);
    OTF2_Archive_SetDescription(trace->archive, trace->profile->name);
    OTF2_Archive_OpenEvtFiles(trace->archive);
    OTF2_Archive_OpenDefFiles(trace->archive);
}

static void write_marks(struct trace *trace)
{
    OTF2_MarkerWriter *writer = NULL;

    array_for_each(mark, &trace->profile->marks) {
        uint32_t thread = mark->origin.thread;

        if (!trace_goes_on(trace) || !window_contains(&trace->selection.window, mark->time_ns) ||
            !timeline_selects(&trace->selection, profile_process_of(trace->profile, thread)))
            continue;
        if (!writer && (writer = OTF2_Archive_GetMarkerWriter(trace->archive)))
            OTF2_MarkerWriter_WriteDefMarker(writer, 0, "perfd", "mark", OTF2_SEVERITY_NONE);
        if (writer)
            OTF2_MarkerWriter_WriteMarker(writer, mark->time_ns, 0, 0, OTF2_MARKER_SCOPE_LOCATION,
                                          trace_thread_location(trace, thread), mark->text);
        trace->end_ns = MAX(trace->end_ns, mark->time_ns);
        trace->event_count++;
    }
    if (writer && trace_goes_on(trace))
        OTF2_Archive_CloseMarkerWriter(trace->archive, writer);
}

/* Readers want both files of every location, even if they hold nothing. */
static void write_empty_files(struct trace *trace)
{
    for (uint32_t i = 0; i < trace->locations.count && trace_goes_on(trace); i++) {
        OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(trace->archive, i);

        if (writer)
            OTF2_Archive_CloseDefWriter(trace->archive, writer);
        if (!trace->locations.items[i]->is_written)
            trace_write_location(trace, i);
    }
}

static void close_files(struct trace *trace)
{
    OTF2_Archive_CloseEvtFiles(trace->archive);
    OTF2_Archive_CloseDefFiles(trace->archive);
}

/* The library is not sound after a failure, so an archive that has had one is left as it is. */
static void close_archive(struct trace *trace)
{
    OTF2_Archive_Close(trace->archive);
    trace->archive = NULL;
}

void trace_write_archive(struct trace *trace, const char *folder)
{
    static void (*const steps[])(struct trace * trace) = {
        trace_survey,      trace_gather, write_marks,
        write_empty_files, close_files,  trace_write_definitions,
        close_archive,
    };
    OTF2_ErrorCallback former = OTF2_Error_RegisterCallback(note_failure, trace);

    trace->attributes = memory_check(OTF2_AttributeList_New());
    open_archive(trace, folder);
    for (size_t i = 0; i < LENGTH(steps) && trace_goes_on(trace); i++)
        steps[i](trace);
    OTF2_AttributeList_Delete(trace->attributes);
    OTF2_Error_RegisterCallback(former, NULL);
}
