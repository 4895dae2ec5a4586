/* Has a stopped thread call functions, and then puts it back as it was. */
#pragma once

#include "daemon/sources/sample/stop.h"

#define BORROW_ARGUMENTS_MAX 7

/* The system call in which a thread was stopped. */
struct system_call {
    long number; /* -1 for none. */
    uint64_t second_argument;
    bool was_waiting;
};

struct borrow {
    struct stop *stop;
    int memory;
    uint64_t stack_top; /* Calls use what lies below. It starts on the thread's own stack. */
    uint64_t signal_mask;
    void *vectors;
    size_t vectors_size;
};

/* Fails where a process's threads cannot be borrowed at all. */
int borrow_probe(pid_t pid, struct error *reason);

struct system_call borrow_system_call(const struct stop *stop);

/* Until borrow_end(), the thread takes no signal. If it fails, nothing has been changed. */
int borrow_begin(struct borrow *borrow, struct stop *stop);
/* The thread is still stopped afterwards. */
void borrow_end(struct borrow *borrow);

/* Fails with -EFAULT if the function crashed, and with -ESRCH if the thread has ended. */
int borrow_call(struct borrow *borrow, uint64_t function,
                const uint64_t arguments[BORROW_ARGUMENTS_MAX], uint64_t *returned);

bool borrow_read(const struct borrow *borrow, uint64_t address, void *data, size_t size);
bool borrow_write(const struct borrow *borrow, uint64_t address, const void *data, size_t size);
