/* Has a thread call dlopen on a stack of its own, and leaves its errno and dlerror() alone. */
#include "daemon/attach/load.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/attach/borrow.h"
#include "daemon/attach/moment.h"
#include "daemon/attach/refusal.h"

#define STACK_BYTES MIB
#define MESSAGE_SIZE 512

struct loading {
    const struct survey *survey;
    struct borrow borrow;
    int result; /* Of the first call that failed. None is made after that. */
};

static uint64_t call(struct loading *loading, enum libc_name name,
                     const uint64_t arguments[BORROW_ARGUMENTS_MAX])
{
    uint64_t returned = 0;

    if (loading->result == 0)
        loading->result =
            borrow_call(&loading->borrow, loading->survey->functions[name], arguments, &returned);
    return loading->result == 0 ? returned : 0;
}

#define CALL(loading, name, ...) call(loading, name, (uint64_t[BORROW_ARGUMENTS_MAX]){__VA_ARGS__})

/* `message` stays empty unless dlopen has failed. */
static void open_library(struct loading *loading, const char *path, uint64_t errno_address,
                         char *message)
{
    struct borrow *borrow = &loading->borrow;
    uint64_t state_address = errno_address + (uint64_t)loading->survey->dlerror_distance;
    uint64_t state = 0;
    bool keeps_state =
        state_address != errno_address && borrow_read(borrow, state_address, &state, sizeof(state));

    if (keeps_state)
        borrow_write(borrow, state_address, &(uint64_t){0}, sizeof(state));
    borrow->stack_top -= strlen(path) + 1;
    borrow_write(borrow, borrow->stack_top, path, strlen(path) + 1);
    if (!CALL(loading, LIBC_DLOPEN, borrow->stack_top, RTLD_NOW | RTLD_NODELETE))
        borrow_read(borrow, CALL(loading, LIBC_DLERROR, 0), message, MESSAGE_SIZE - 1);
    /* This frees the last message. */
    CALL(loading, LIBC_DLERROR, 0);
    if (keeps_state)
        borrow_write(borrow, state_address, &state, sizeof(state));
}

/* The thread's own stack may be too small. MPI libraries hook mmap, so it goes by syscall(). */
static void open_on_new_stack(struct loading *loading, const char *path, char *message)
{
    struct borrow *borrow = &loading->borrow;
    uint64_t own_top = borrow->stack_top;
    uint64_t errno_address = CALL(loading, LIBC_ERRNO_LOCATION, 0);
    int saved_errno = 0;

    if (!borrow_read(borrow, errno_address, &saved_errno, sizeof(saved_errno))) {
        loading->result = loading->result ?: -EIO;
        return;
    }

    uint64_t stack = CALL(loading, LIBC_SYSCALL, SYS_mmap, 0, STACK_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, UINT64_MAX, 0);
    if (stack == UINT64_MAX)
        loading->result = -ENOMEM;
    if (loading->result == 0) {
        borrow->stack_top = stack + STACK_BYTES;
        open_library(loading, path, errno_address, message);
        borrow->stack_top = own_top;
        CALL(loading, LIBC_SYSCALL, SYS_munmap, stack, STACK_BYTES);
    }
    borrow_write(borrow, errno_address, &saved_errno, sizeof(saved_errno));
}

static int load(struct survey *survey, const char *path, struct error *reason)
{
    struct loading loading = {.survey = survey};
    char message[MESSAGE_SIZE] = "";
    struct stop stop;

    int result = moment_find(survey, &stop, reason);
    if (result < 0)
        return result;
    loading.result = borrow_begin(&loading.borrow, &stop);
    if (loading.result == 0) {
        open_on_new_stack(&loading, path, message);
        borrow_end(&loading.borrow);
    }
    stop_end(&stop);
    if (loading.result < 0)
        return error_set(reason, -loading.result,
                         "it could not call dlopen (%s); start the job under perfd-run",
                         strerror(-loading.result));
    if (*message)
        return error_set(reason, ENOEXEC,
                         "its loader says '%s'; it must be able to read and run perfd's libraries, "
                         "in a container under the same path",
                         message);
    return 0;
}

static int check(const struct survey *survey, struct error *reason)
{
    if (!survey->has_mpi)
        return error_set(reason, ENODATA, "it has no MPI library");
    if (borrow_probe(survey->pid, reason) < 0 || refusal_check_ptrace(survey->pid, reason) < 0)
        return -EPERM;
    for (size_t i = 0; i < LIBC_FUNCTION_COUNT; i++) {
        if (!survey->functions[i])
            return error_set(reason, ENOTSUP,
                             "glibc's dlopen was not found in it; start the job under perfd-run");
    }
    return 0;
}

int load_library(pid_t pid, const char *path, struct error *reason)
{
    struct survey survey;

    survey_init(&survey, pid);

    int result = survey_update(&survey) < 0 ? error_set(reason, ESRCH, "it has ended") : 0;
    /* The MPI layer is there if perfd-run has preloaded it, or an earlier attachment loaded it. */
    if (result == 0 && !address_space_has_file(&survey.space, "libperfd-mpi") &&
        !address_space_has_file(&survey.space, basename(path))) {
        result = check(&survey, reason);
        result = result ?: load(&survey, path, reason);
    }
    survey_finish(&survey);
    return result;
}
