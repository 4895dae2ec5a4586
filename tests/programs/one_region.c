/* Enters the region named by its first argument three times. With a second, it then waits for its
 * input to end. */
#include <perfd.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 0; i < 3 && argc > 1; i++) {
        perfd_begin(argv[1]);
        perfd_end(argv[1]);
    }
    if (argc > 2) {
        puts("waiting");
        fflush(stdout);
        return getchar() != EOF;
    }
    return 0;
}
