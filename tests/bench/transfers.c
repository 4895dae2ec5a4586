/* Usage: transfers COUNT CALL. Makes small I/O calls, and prints the CPU time of each in ns. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/macros.h"
#include "tests/bench/bench.h"

#define BATCHES 50

static char record[16];
static int fd;
static FILE *stream;

static int call_write(void)
{
    return write(fd, record, sizeof(record)) != sizeof(record);
}

static int call_pread(void)
{
    return pread(fd, record, sizeof(record), 0) != sizeof(record);
}

static int call_fwrite(void)
{
    return fwrite(record, sizeof(record), 1, stream) != 1;
}

static int call_fprintf(void)
{
    return fprintf(stream, "%d\n", fd) < 0;
}

static int call_fputc(void)
{
    return fputc('x', stream) == EOF;
}

static int call_open(void)
{
    return close(open("/dev/zero", O_RDONLY));
}

static const struct {
    const char *name;
    int (*make)(void);
} calls[] = {
    {"write", call_write},     {"pread", call_pread}, {"fwrite", call_fwrite},
    {"fprintf", call_fprintf}, {"fputc", call_fputc}, {"open", call_open},
};

/* A system call's own time swings by more than perfd adds, so the best batch counts. */
static double time_calls(int (*make)(void), long count)
{
    double best_ns = 1e18;

    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);

        for (long call = 0; call < count; call++) {
            if (make())
                abort();
        }

        double each_ns = (bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)count;
        best_ns = MIN(best_ns, each_ns);
    }
    return best_ns;
}

int main(int count, char **arguments)
{
    long total = bench_argument(count, arguments, 1);

    fd = open("/dev/zero", O_RDWR);
    stream = fdopen(fd, "w");
    for (size_t i = 0; count > 2 && i < LENGTH(calls); i++) {
        if (strcmp(arguments[2], calls[i].name) == 0)
            return printf("%f\n", time_calls(calls[i].make, total / BATCHES)) < 0;
    }
    return 2;
}
