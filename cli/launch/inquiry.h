/* Puts a question to a child process, which may hang or crash without taking perfd-run along. */
#pragma once

#include <stddef.h>

struct inquiry {
    /* Runs in the child, and answers in one write to standard output. It may exec. */
    void (*answer)(const void *question);
    const void *question;
    int timeout_ms;
};

/* Returns the size of the answer, or 0 if none came in time. The child has no input. */
size_t inquiry_run(const struct inquiry *inquiry, void *answer, size_t size);
