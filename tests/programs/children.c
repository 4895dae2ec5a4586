/* Instrumented programs that start threads and processes. */
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

extern char **environ;

static char *command[] = {"/proc/self/exe", "child", NULL};
static atomic_bool stopping;

LEAF(in_parent)
LEAF(in_child)
LEAF(in_thread)

static void child(void)
{
    REPEAT(7)
        in_child();
}

PLAIN static void await(pid_t pid)
{
    int status;

    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

MEASURED static pid_t start_copy(void)
{
    pid_t pid = fork();

    if (pid == 0) {
        child();
        _exit(0);
    }
    return pid;
}

MEASURED static pid_t start_by_exec(void)
{
    pid_t pid = fork();

    if (pid == 0)
        _exit(execv(command[0], command));
    return pid;
}

MEASURED static pid_t start_by_vfork(void)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): jobs do it. */
    pid_t pid = vfork();

    if (pid == 0) {
        execv(command[0], command);
        _exit(1);
    }
    return pid;
}

MEASURED static pid_t start_by_spawn(void)
{
    pid_t pid;

    CHECK(posix_spawn(&pid, command[0], NULL, NULL, command, environ) == 0);
    return pid;
}

MEASURED static pid_t start_by_system(void)
{
    /* NOLINTNEXTLINE(cert-env33-c): jobs do it. */
    CHECK(system("exec /proc/$PPID/exe child") == 0);
    return 0;
}

static void *spin(void *unused)
{
    while (!stopping)
        in_thread();
    return unused;
}

/* Another thread is inside the agent most of the time. */
PLAIN static void start_children(pid_t (*start)(void))
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
    REPEAT(5) {
        in_parent();
        pid_t pid = start();
        if (pid)
            await(pid);
        in_parent();
    }
    stopping = 1;
    pthread_join(thread, NULL);
}

#define STARTER(name, start)   \
    static void name(void)     \
    {                          \
        start_children(start); \
    }
STARTER(by_fork, start_copy)
STARTER(by_exec, start_by_exec)
STARTER(by_vfork, start_by_vfork)
STARTER(by_spawn, start_by_spawn)
STARTER(by_system, start_by_system)

static void replaced(void)
{
    in_parent();
    execv(command[0], command);
}

/* The child goes on when the input ends. */
static void outlived(void)
{
    in_parent();
    if (fork() == 0) {
        CHECK(setsid() > 0 && getchar() == EOF);
        child();
        _exit(0);
    }
}

static void *short_thread(void *barrier)
{
    in_thread();
    if (barrier)
        pthread_barrier_wait(barrier);
    in_thread();
    return NULL;
}

PLAIN static void print_peak_memory(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kib;

    while (status && fgets(line, sizeof(line), status)) {
        if (sscanf(line, "VmHWM: %ld", &kib) == 1)
            fprintf(stderr, "peak_kib=%ld\n", kib);
    }
    CHECK(status && fclose(status) == 0);
}

static void short_threads(void)
{
    REPEAT(20000) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, short_thread, NULL) == 0);
        pthread_join(thread, NULL);
    }
    print_peak_memory();
}

static void threads_at_once(void)
{
    pthread_t threads[500];
    pthread_barrier_t barrier;

    pthread_barrier_init(&barrier, NULL, 500);
    for (int i = 0; i < 500; i++)
        CHECK(pthread_create(&threads[i], NULL, short_thread, &barrier) == 0);
    for (int i = 0; i < 500; i++)
        pthread_join(threads[i], NULL);
    print_peak_memory();
}

static void short_processes(void)
{
    REPEAT(2000)
        await(start_copy());
}

MAIN(SCENARIO(child), SCENARIO(by_fork), SCENARIO(by_exec), SCENARIO(by_vfork), SCENARIO(by_spawn),
     SCENARIO(by_system), SCENARIO(replaced), SCENARIO(outlived), SCENARIO(short_threads),
     SCENARIO(threads_at_once), SCENARIO(short_processes))
