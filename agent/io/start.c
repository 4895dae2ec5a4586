/* Setting the module up, and finding the functions that it stands in front of. */
#include "agent/io/start.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/io/buffers.h"
#include "agent/io/files.h"

/* The linker's bounds of the section that FUNCTION() fills. */
extern struct function *functions_start[] __asm__("__start_io_functions");
extern struct function *functions_stop[] __asm__("__stop_io_functions");
__asm__(".hidden __start_io_functions, __stop_io_functions");

static long fail_as_absent(void)
{
    errno = ENOSYS;
    return -1;
}

void *start_find_next(struct function *function)
{
    int saved_errno = errno;

    function->next = dlsym(RTLD_NEXT, function->symbol);
    /* The job must not find an error that is not its own. */
    if (!function->next)
        dlerror();
    errno = saved_errno;
    return function->next ? function->next : (void *)fail_as_absent;
}

/* A perfd-run behind the launcher has the job's environment, and so has its daemon. */
static bool is_perfd_itself(void)
{
    return strcmp(program_invocation_short_name, "perfd-run") == 0 ||
           strcmp(program_invocation_short_name, "perfd") == 0;
}

void start_module(void)
{
    static _Atomic bool has_started;

    if (has_started || atomic_exchange(&has_started, true) || is_perfd_itself())
        return;

    int saved_errno = errno;
    if (files_init())
        buffers_watch();
    errno = saved_errno;
}

/* It runs after the core's, so a forked child has left its parent's segment when it is adopted. */
__attribute__((constructor)) static void load(void)
{
    start_module();
    pthread_atfork(NULL, NULL, files_adopt_child);
    for (struct function **function = functions_start; function != functions_stop; function++)
        function_next(*function);
}
