/* Finds the CUPTI that suits this process, and opens it. It needs libc only, and no CUDA header. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define CUPTI_ROOT_VARIABLE "PERFD_CUDA_ROOT"

/* The CUDA releases whose record layouts are known. */
#define CUPTI_MAJOR_MIN 12
#define CUPTI_MAJOR_MAX 13

struct cupti_library {
    void *handle;     /* For dlsym(). It is never closed. */
    uint32_t version; /* As cuptiGetVersion() gives it. */
    int major;        /* Of the CUDA release that it comes from. */
    bool was_loaded;  /* The process had it already. */
    char path[PATH_MAX];
    char problem[PATH_MAX + 256]; /* After a failure: a sentence with cause and remedy. */
};

/* The newest CUDA that the driver serves, such as 12040; 0 if there is no driver. It loads one. */
int cupti_driver_version(void);

/*
 * Returns 0, -ENOENT if there is no CUPTI, or -ENOTSUP if there is none that will do. A
 * `driver_version` of 0 stands for no driver, and rules out only a CUPTI that needs one.
 */
int cupti_find(struct cupti_library *library, int driver_version);

/* Whether a loaded object's path is that of a CUPTI. Wheels rename it to libcupti-HASH.so.12. */
bool cupti_is_library(const char *path);
