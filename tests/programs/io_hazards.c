/* Makes I/O calls where a wrapper could do harm. Each scenario checks what it sees. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

#define SIGNALS 200

static int pair[2];
static int handler_fd;
static volatile sig_atomic_t handled;
static sigjmp_buf landing;

static int create(const char *name)
{
    return open(name, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0640);
}

static void errors(void)
{
    struct stat status;
    char text[8] = "";

    errno = EDOM;
    int fd = create("out");
    CHECK(write(fd, "abc", 3) == 3 && errno == EDOM);
    CHECK(dup(fd) == fd + 1 && write(fd + 1, "d", 1) == 1 && errno == EDOM);
    CHECK(fstat(fd, &status) == 0 && (status.st_mode & 0777) == 0640);
    CHECK(read(fd, text, 1) == -1 && errno == EBADF);
    CHECK(!fopen("missing", "r") && errno == ENOENT);
    CHECK(write(-1, "a", 1) == -1 && write(1 << 30, "a", 1) == -1 && errno == EBADF);
    CHECK(write(open("/dev/full", O_WRONLY), "a", 1) == -1 && errno == ENOSPC);
    errno = ERANGE;
    printf("%m\n");

    FILE *memory = fmemopen(text, sizeof(text), "w");
    CHECK(fprintf(memory, "%.1f", 1.5) == 3 && fclose(memory) == 0 && strcmp(text, "1.5") == 0);

    FILE *child = popen("echo child", "r"); /* NOLINT(cert-env33-c): its stream is the point. */
    CHECK(fgets(text, sizeof(text), child) && pclose(child) == 0);
    fputs(text, stdout);
}

static void note_cleanup(void *fd)
{
    CHECK(write(*(int *)fd, "c", 1) == 1);
}

static void *read_for_ever(void *stream)
{
    char text[8];

    pthread_cleanup_push(note_cleanup, &handler_fd);
    CHECK(stream ? fgets(text, sizeof(text), stream) != NULL : read(pair[0], text, 1) == 1);
    pthread_cleanup_pop(0);
    return NULL;
}

/* A call that stays in its buffer is no cancellation point, even as a thread's first. */
static void *print_while_cancelled(void *stream)
{
    pthread_cancel(pthread_self());
    fputs("b", stream);
    return NULL;
}

static void cancellation(void)
{
    pthread_t thread;
    void *result;

    handler_fd = create("out");
    CHECK(pipe(pair) == 0);

    FILE *streams[] = {NULL, fdopen(pair[0], "r")};
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_create(&thread, NULL, read_for_ever, streams[i]) == 0);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
    CHECK(ftrylockfile(streams[1]) == 0);
    CHECK(pthread_create(&thread, NULL, print_while_cancelled, fdopen(handler_fd, "a")) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == NULL);
}

static void write_in_handler(int number)
{
    int saved_errno = errno;
    int fd = dup(handler_fd);

    CHECK(number == SIGALRM && write(fd, "h", 1) == 1 && close(fd) == 0);
    handled = handled + 1;
    if (handled < SIGNALS)
        ualarm(200, 0);
    errno = saved_errno;
}

static void handlers(void)
{
    int fd = create("out");

    handler_fd = create("handler");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_in_handler}, NULL);
    ualarm(200, 0);
    while (handled < SIGNALS)
        CHECK(write(fd, "m", 1) == 1);
}

static void jump(int number)
{
    siglongjmp(landing, number);
}

/* The signal comes from inside the write, and its handler never returns there. */
static void jumps(void)
{
    int fd = create("out");

    CHECK(pipe(pair) == 0 && close(pair[0]) == 0);
    signal(SIGPIPE, jump);
    REPEAT(3000) {
        if (!sigsetjmp(landing, 1))
            CHECK(write(pair[1], "p", 1) == 2);
        CHECK(write(fd, "m", 1) == 1);
    }
}

/* NOLINTBEGIN(clang-analyzer-*fork): shells and Python do this. */
static void redirect_in_child(int fd, const char *name)
{
    pid_t child = vfork();
    int status;

    if (child == 0) {
        dup2(create(name), fd);
        execlp("echo", "echo", "from the child", NULL);
        _exit(1);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}
/* NOLINTEND(clang-analyzer-*fork) */

/* The first child runs before its parent has made any call. */
static void vforks(void)
{
    redirect_in_child(STDOUT_FILENO, "early");

    int kept = dup(STDOUT_FILENO);
    CHECK(dup2(create("out"), STDOUT_FILENO) == STDOUT_FILENO && write(STDOUT_FILENO, "a", 1) == 1);
    redirect_in_child(STDOUT_FILENO, "late");
    CHECK(write(STDOUT_FILENO, "bc", 2) == 2 && dup2(kept, STDOUT_FILENO) == STDOUT_FILENO);
}

/* As a daemon does. */
static void closing_all(void)
{
    CHECK(write(create("before"), "a", 1) == 1);
    closefrom(3);
    CHECK(create("out") == 3 && write(3, "bc", 2) == 2);
}

MAIN(SCENARIO(errors), SCENARIO(cancellation), SCENARIO(handlers), SCENARIO(jumps),
     SCENARIO(vforks), SCENARIO(closing_all))
