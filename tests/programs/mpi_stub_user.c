/* Calls mpi_stub.c twice with every argument register in use. Works as a program or a library. */
#include <errno.h>

int MPI_Pcontrol(int level, ...);

int use_stub(void)
{
    for (int round = 0; round < 2; round++) {
        errno = EDOM;
        if (MPI_Pcontrol(5, 1L, 1.5, 2L, 2.5, 3L, 3.5, 4L, 4.5, 5L, 5.5, 6L, 6.5, 7L, 7.5, 8L, 8.5,
                         9L, 9.5) != 42)
            return 1;
    }
    return 0;
}

int main(void)
{
    return use_stub();
}
