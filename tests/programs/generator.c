/*
 * Burns time in code that it has put into anonymous memory, and prints its pid. As its last act it
 * runs its argument in a shell, where $MAP is its perf map and $LINE the line that names the code.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "measured.h"

#define CODE_SIZE 256

__attribute__((noinline, aligned(CODE_SIZE))) static void spin(long count)
{
    while (count--)
        __asm__ volatile("");
}

int main(int count, char **arguments)
{
    char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char text[64];

    CHECK(count == 2 && code != MAP_FAILED);
    printf("%d\n", getpid());
    memcpy(code, (void *)spin, CODE_SIZE);
    CHECK(mprotect(code, CODE_SIZE, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(code, code + CODE_SIZE);
    while (clock() < CLOCKS_PER_SEC / 4)
        ((void (*)(long))code)(1000000);

    snprintf(text, sizeof(text), "/tmp/perf-%d.map", getpid());
    setenv("MAP", text, 1);
    snprintf(text, sizeof(text), "%lx %x made at run time", (unsigned long)code, CODE_SIZE);
    setenv("LINE", text, 1);
    /* NOLINTNEXTLINE(cert-env33-c): the command is the test's own. */
    return system(arguments[1]) != 0;
}
