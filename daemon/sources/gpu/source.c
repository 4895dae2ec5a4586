/* The source of GPU data. Its records come through the rings; it says why if none do. */
#include <unistd.h>

#include "daemon/sources/gpu/state.h"
#include "shared/util/memory.h"

/* With this many new records, it does not wait for the next snapshot. */
#define SETTLE_COUNT 32768

static void *gpu_start(struct recorder *recorder)
{
    struct gpu_node *node = recorder->gpu = memory_new(1, sizeof(*node));

    node->recorder = recorder;
    return node;
}

static void gpu_drain(void *state, UNUSED uint64_t horizon_ns)
{
    struct gpu_node *node = state;

    if (node->held_count >= SETTLE_COUNT)
        gpu_settle(node);
}

static void look_for_gpu_code(void *state, struct process *process)
{
    struct gpu_node *node = state;

    if (node->has_state || node->has_gpu_code)
        return;
    node->has_gpu_code = address_space_has_file(&process->space, "libcudart");
    array_for_each(mapping, &process->space.mappings)
        node->has_gpu_code |= binary_has_gpu_code(mapping->binary);
}

static void explain_silence(struct gpu_node *node)
{
    struct recorder *recorder = node->recorder;

    if (!node->driver)
        node->driver =
            access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0 ? 1 : -1;
    recorder_set_source(recorder, SOURCE_CUDA, SOURCE_OFF,
                        recorder->options->cuda_refusal ? recorder->options->cuda_refusal
                        : node->driver < 0
                            ? "this node has no NVIDIA driver (no /dev/nvidiactl)"
                            : "no process has started CUDA with perfd's module; if one uses a GPU, "
                              "pass CUDA_INJECTION64_PATH on to it, and see `perfd doctor`");
    recorder->source_rows[SOURCE_CUDA]->unremarkable = !node->has_gpu_code;
}

static void gpu_snapshot(void *state)
{
    struct gpu_node *node = state;
    struct recorder *recorder = node->recorder;

    gpu_settle(node);
    if (node->has_state || !(recorder->options->sources & 1U << SOURCE_CUDA))
        return;
    array_for_each(process, &recorder->processes)
        look_for_gpu_code(node, *process);
    explain_silence(node);
}

static void gpu_stop(void *state)
{
    struct gpu_node *node = state;

    array_for_each(device, &node->devices) {
        array_finish(&(*device)->busy);
        array_finish(&(*device)->pieces);
        free(*device);
    }
    array_finish(&node->devices);
    free(node);
}

const struct source_type gpu_source = {
    .start = gpu_start,
    .drain = gpu_drain,
    .snapshot = gpu_snapshot,
    .end_program = look_for_gpu_code,
    .stop = gpu_stop,
};
