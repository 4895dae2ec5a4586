/* Takes apart the label that a runtime gives its code in a perf map. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LABEL_PYTHON_PREFIX "py::"

enum runtime {
    RUNTIME_OTHER,
    RUNTIME_PYTHON,
    RUNTIME_JAVA,
    RUNTIME_NODE,
};

struct label {
    char *name; /* With no argument list. */
    char *file; /* Or null. */
    uint32_t line;
    bool is_python;
};

/* Python's labels are known by their form, in any process. */
void label_init(struct label *label, const char *text, enum runtime runtime);
void label_finish(struct label *label);
