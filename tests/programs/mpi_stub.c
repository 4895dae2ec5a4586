/* A library that perfd does not know. It prints its arguments, whose types are its own. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int MPI_Pcontrol(int level, ...)
{
    int error = errno;
    va_list arguments;

    printf("errno %d level %d", error, level);
    va_start(arguments, level);
    for (int i = 0; i < 9; i++) {
        long word = va_arg(arguments, long);

        printf(" %ld %.1f", word, va_arg(arguments, double));
    }
    va_end(arguments);
    printf("\n");
    fflush(stdout);
    return 42;
}
