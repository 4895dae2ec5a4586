/* For each line of input, burns CPU time in a new thread and in a new child. With an argument, a
 * third thread starts and joins others without end. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

#define PAGES 5000

MEASURED static void *in_new_thread(void *unused)
{
    burn_ms(300);
    return unused;
}

MEASURED static void in_new_child(void)
{
    burn_ms(301);
}

/* It was there before, and wakes when the pipe has a byte. */
MEASURED static void *in_old_thread(void *fd)
{
    size_t size = PAGES * (size_t)getpagesize();
    char byte;

    while (read(*(int *)fd, &byte, 1) == 1) {
        char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        madvise(pages, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += size / PAGES)
            pages[at] = 1;
        burn_ms(302);
        puts("old");
        fflush(stdout);
    }
    return NULL;
}

static void *nothing(void *unused)
{
    return unused;
}

static void *churn(void *unused)
{
    for (pthread_t thread; pthread_create(&thread, NULL, nothing, NULL) == 0;)
        pthread_join(thread, NULL);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    int ends[2];

    CHECK(pipe(ends) == 0 && pthread_create(&thread, NULL, in_old_thread, ends) == 0);
    CHECK(count == 1 || pthread_create(&thread, NULL, churn, arguments) == 0);
    burn_ms(400);
    puts("ready");
    fflush(stdout);
    while (getchar() == '\n') {
        CHECK(write(ends[1], "", 1) == 1 &&
              pthread_create(&thread, NULL, in_new_thread, NULL) == 0);
        if (fork() == 0) {
            in_new_child();
            _exit(0);
        }
        pthread_join(thread, NULL);
        wait(NULL);
        puts("new");
        fflush(stdout);
    }
    return 0;
}
