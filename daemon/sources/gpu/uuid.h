/* A GPU's UUID, as nvidia-smi spells it. GPU counters find the job's devices by this text. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define GPU_UUID_TEXT_SIZE sizeof("GPU-01234567-89ab-cdef-0123-456789abcdef")

static inline void gpu_spell_uuid(char text[GPU_UUID_TEXT_SIZE], const uint8_t uuid[16])
{
    char *end = stpcpy(text, "GPU");

    for (int i = 0; i < 16; i++)
        end += sprintf(end, "%s%02x", i <= 10 && i % 2 == 0 && i != 2 ? "-" : "", uuid[i]);
}
