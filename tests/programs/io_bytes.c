/* Reads and writes files in the working folder, in every way that libc offers. */
#include <aio.h>
#include <fcntl.h>
#include <perfd.h>
#include <pthread.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "measured.h"

static char data[100000];
/* The compiler knows neither, so it keeps the fortified forms. */
static volatile size_t ten = 10;
static volatile int read_only = O_RDONLY;

static int create(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);

    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t size)
{
    CHECK(write(fd, data, size) == (ssize_t)size);
}

static void await_child(void)
{
    int status;

    CHECK(wait(&status) > 0 && status == 0);
}

/* Five writes, five reads, two opens, two closes and a sync. */
static void use_posix(void)
{
    struct iovec parts[] = {{data, 3}, {data, 7}};
    int fd = create("posix");

    put(fd, 10);
    CHECK(writev(fd, parts, 2) == 10 && pwrite(fd, data, 10, 20) == 10);
    CHECK(pwritev(fd, parts, 2, 30) == 10 && pwritev2(fd, parts, 2, 40, 0) == 10);
    CHECK(fsync(fd) == 0 && close(fd) == 0);
    fd = open("./posix", read_only);
    CHECK(read(fd, data, ten) == 10 && readv(fd, parts, 2) == 10 && pread(fd, data, ten, 0) == 10);
    CHECK(preadv(fd, parts, 2, 0) == 10 && preadv2(fd, parts, 2, 45, 0) == 5);
    CHECK(close(fd) == 0);
}

static void use_stdio(void)
{
    FILE *stream = fopen("stdio", "w");
    char *line = NULL;
    size_t size;
    int number;

    CHECK(fprintf(stream, "%zu\n", ten) == 3 && fputs("one\ntwo\n", stream) >= 0);
    CHECK(fwrite(data, 1, sizeof(data), stream) == sizeof(data) && fputc('x', stream) == 'x');
    REPEAT(9000)
        putc_unlocked('y', stream);
    CHECK(fclose(stream) == 0);

    stream = fopen("stdio", "r");
    CHECK(fscanf(stream, "%d ", &number) == 1 && number == 10);
    CHECK(fgets(data, (int)ten, stream) && getline(&line, &size, stream) == 4);
    CHECK(fread(data, 1, ten, stream) == 10);
    while (getc_unlocked(stream) != EOF)
        continue;
    CHECK(freopen("wide", "w", stream) && fwprintf(stream, L"%d wide\n", number) == 8);
    CHECK(fclose(stream) == 0 && dprintf(create("dprintf"), "%d\n", number) == 3);
    CHECK(fputs("only exit flushes this", fopen("unclosed", "w")) >= 0);
}

static void use_copies(void)
{
    int from = create("source");
    struct aiocb request = {.aio_fildes = create("aio"), .aio_buf = data, .aio_nbytes = 77};

    put(from, 3000);
    CHECK(sendfile(create("sent"), from, &(off_t){0}, 1000) == 1000);
    CHECK(copy_file_range(from, &(off64_t){0}, create("copied"), NULL, 2000, 0) == 2000);
    CHECK(aio_write(&request) == 0);
    CHECK(aio_suspend(&(const struct aiocb *){&request}, 1, NULL) == 0);
    CHECK(aio_return(&request) == 77);
}

static void use_duplicates(void)
{
    int first = create("first");
    int second = create("second");
    int copy = dup(first);

    put(copy, 1);
    CHECK(dup2(second, copy) == copy);
    put(copy, 20);
    CHECK(dup3(first, copy, O_CLOEXEC) == copy && close(first) == 0);
    put(copy, 300);
    CHECK(fcntl(second, F_DUPFD, first) == first);
    put(first, 4000);

    /* What is in a buffer goes to the file that the descriptor means by then. */
    FILE *stream = fdopen(copy, "w");
    CHECK(fputs("moved", stream) >= 0 && dup2(second, copy) == copy && fclose(stream) == 0);
}

static void use_children(void)
{
    int fd = create("shared");
    FILE *stream = fopen("twice", "w");

    put(fd, 1);
    CHECK(fflush(NULL) == 0 && fputs("both flush this", stream) >= 0);
    if (fork() == 0) {
        put(fd, 20);
        _exit(fclose(stream));
    }
    await_child();
    if (fork() == 0) {
        CHECK(dup2(fd, STDOUT_FILENO) == STDOUT_FILENO);
        execlp("head", "head", "-c", "300", "/dev/zero", NULL);
    }
    await_child();
    put(fd, 4000);
    CHECK(fclose(stream) == 0);
}

static void *append(void *fd)
{
    REPEAT(1000)
        put(*(int *)fd, 7);
    return NULL;
}

static void use_threads(void)
{
    int fd = open("threads", O_WRONLY | O_CREAT | O_APPEND, 0644);
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, append, &fd) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void everything(void)
{
    use_posix();
    use_stdio();
    use_copies();
    use_duplicates();
    use_children();
    use_threads();
}

static void regions(void)
{
    int fd = create("state");

    put(fd, 1);
    perfd_begin("checkpoint");
    put(fd, 20);
    perfd_begin("header");
    put(fd, 300);
    perfd_end("header");
    perfd_pause();
    put(fd, 4000);
    perfd_resume();
    put(fd, 50000);
    raise(SIGKILL);
}

static void many_files(void)
{
    char name[16];

    for (int i = 0; i < 8300; i++) {
        snprintf(name, sizeof(name), "%d", i);

        int fd = create(name);
        put(fd, 3);
        CHECK(close(fd) == 0 && unlink(name) == 0);
    }
}

static void tiny(void)
{
    int fd = create("log");

    perfd_begin("output");
    REPEAT(100000)
        CHECK(write(fd, data, 8) == 8);
    perfd_end("output");
    CHECK(lseek(fd, 0, SEEK_SET) == 0);
    while (read(fd, data, 4) > 0)
        continue;
}

static void buffered(void)
{
    FILE *stream = fopen("log", "w");

    REPEAT(100000)
        CHECK(fwrite(data, 8, 1, stream) == 1);
}

MAIN(SCENARIO(everything), SCENARIO(regions), SCENARIO(many_files), SCENARIO(tiny),
     SCENARIO(buffered))
