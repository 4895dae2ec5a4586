/* For each number on its input, touches that many more MiB, and then prints "grown". */
#include <sys/mman.h>

#include "measured.h"

int main(void)
{
    char line[32];

    while (fgets(line, sizeof(line), stdin)) {
        size_t size = (size_t)strtol(line, NULL, 10) << 20;
        char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        CHECK(block != MAP_FAILED);
        memset(block, 1, size);
        CHECK(puts("grown") >= 0 && fflush(stdout) == 0);
    }
    return 0;
}
