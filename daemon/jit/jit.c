/* Guides the unwinder through JIT code, and follows each program's map to its end. */
#include "daemon/jit/jit.h"

#include "daemon/jit/advice.h"
#include "daemon/jit/frames.h"
#include "daemon/jit/places.h"
#include "shared/util/memory.h"

#define BYTES_PER_SNAPSHOT (16 * MIB)

struct origin {
    bool is_known;
    bool is_anonymous;
    enum runtime runtime;
};

struct jit {
    struct unwind_guide guide;
    struct jit_places places;
    ARRAY(struct origin) origins; /* By the binary's index. */
    struct process *process;      /* Whose stack is being unwound. */
    bool has_met_python;
    struct rule rule;
};

static struct origin origin_of(struct jit *jit, const struct binary *binary)
{
    static const char *const anonymous[] = {"//anon",    "[anon",          "[heap]",
                                            "/dev/zero", "/anon_hugepage", "/memfd:"};

    if (!binary)
        return (struct origin){0};

    struct origin *origin = array_at(&jit->origins, binary_index(binary));
    if (!origin->is_known)
        *origin = (struct origin){
            .is_known = true,
            .is_anonymous = binary_class(binary) == BINARY_UNREADABLE &&
                            text_starts_with_any(binary_path(binary), anonymous, LENGTH(anonymous)),
            .runtime = jit_runtime_of(binary),
        };
    return *origin;
}

static const struct rule *guide(struct unwind_guide *base, struct frame *frame,
                                struct code_location *location)
{
    struct jit *jit = (struct jit *)base;
    struct process *process = jit->process;
    struct jit_program *program = process->jit;
    struct origin origin = origin_of(jit, location->binary);

    jit->rule = (struct rule){.kind = RULE_NONE};
    /* V8's interpreter is generated code too, which was put into its binary when that was built. */
    if (!origin.is_anonymous && origin.runtime != RUNTIME_NODE)
        return &jit->rule;
    program->exec_ns = process->exec_ns;
    jit_program_find_runtime(program, process);
    if (origin.is_anonymous) {
        uint64_t address = unwind_program_counter(&frame->registers) - !frame->is_interrupted;
        const struct jit_place *place = jit_places_find(&jit->places, program, address);

        *location = place->location;
        if (place->is_python) {
            jit->has_met_python = true;
            jit->rule = jit_trampoline_rule(frame);
            return &jit->rule;
        }
    }
    if (program->keeps_frame_pointers)
        jit->rule = jit_linked_rule(frame, &process->space, process->pid, program->runtime);
    return &jit->rule;
}

struct jit *jit_create(struct recorder *recorder)
{
    struct jit *jit = memory_new(1, sizeof(*jit));

    jit->guide.find_rule = guide;
    jit->places.recorder = recorder;
    return jit;
}

void jit_destroy(struct jit *jit)
{
    jit_places_finish(&jit->places);
    array_finish(&jit->origins);
    free(jit);
}

void jit_unwind(struct jit *jit, struct unwinder *unwinder, struct process *process,
                const struct unwind_input *input, struct unwind_result *result)
{
    struct unwind_input guided = *input;

    guided.guide = &jit->guide;
    jit->process = process;
    jit->has_met_python = false;
    unwind(unwinder, &process->space, &guided, result);
}

static bool shows_python(struct jit *jit, const struct unwind_result *stack)
{
    for (size_t i = 0; jit->has_met_python && i < stack->count; i++) {
        const struct jit_place *place = jit_places_at(&jit->places, stack->frames[i]);

        if (place && place->is_python && !(place->site && place->site->hidden))
            return true;
    }
    return false;
}

/* What the interpreter does for a function is that function's own time. */
static void drop_interpreter(struct jit *jit, struct unwind_result *stack)
{
    size_t kept = 0;

    for (size_t i = 0; i < stack->count; i++) {
        if (jit_places_at(&jit->places, stack->frames[i]) ||
            origin_of(jit, stack->frames[i].binary).runtime != RUNTIME_PYTHON)
            stack->frames[kept++] = stack->frames[i];
    }
    stack->count = kept;
}

void jit_finish_stack(struct jit *jit, struct process *process, struct unwind_result *stack)
{
    struct jit_program *program = process->jit;
    struct jit_place *place = jit_places_at(&jit->places, stack->frames[0]);

    program->samples++;
    if (place && !place->is_named) {
        place->samples++;
        program->unnamed_samples++;
    }
    if (shows_python(jit, stack)) {
        drop_interpreter(jit, stack);
    } else if (!jit->has_met_python &&
               origin_of(jit, stack->frames[0].binary).runtime == RUNTIME_PYTHON) {
        program->interpreter = stack->frames[0].binary;
        program->interpreter_samples++;
    }
}

void jit_snapshot(struct jit *jit)
{
    array_for_each(process, &jit->places.recorder->processes) {
        struct jit_program *program = (*process)->jit;

        if (!program->waiting.count)
            continue;
        jit_program_read_map(program, BYTES_PER_SNAPSHOT);
        jit_places_settle(&jit->places, program);
    }
}

void jit_end_program(struct jit *jit, struct process *process)
{
    struct recorder *recorder = jit->places.recorder;
    struct jit_program *program = process->jit;

    if (program->waiting.count) {
        jit_program_read_map(program, UINT64_MAX);
        jit_places_settle(&jit->places, program);
    } else if (program->references > 1) {
        /* Its children may yet be sampled in its functions. */
        jit_program_read_map(program, 0);
    }
    jit_advise(recorder, program);
    if (jit->places.overflow)
        recorder_note(
            recorder, source_name(SOURCE_SAMPLE),
            "JIT code was sampled at too many addresses, and the later ones show as [jit]");
    /* After exec, the next program may be writing to the same file. */
    if (recorder->options->removes_python_maps && process->row->end_ns &&
        jit_program_remove_python_map(program))
        jit_own_up_to_python_map(recorder);
    program->has_ended = true;
    jit_program_release(program);
    process->jit = jit_program_create(process->pid, process->row->start_ns, NULL);
}
