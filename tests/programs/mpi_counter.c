/* A plain PMPI tool that counts the calls of -DCALLS='X(Send) X(Recv)', and prints them at exit. */
#include <stdio.h>

/* On x86-64 and aarch64, as many words as the longest call takes pass on any call's arguments. */
#define WORDS(type) \
    type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l

#ifndef CALLS
#define CALLS X(Init)
#endif

#define X(name)                                                           \
    static long name##_calls;                                             \
    int PMPI_##name(WORDS(long));                                         \
    int MPI_##name(WORDS(long))                                           \
    {                                                                     \
        name##_calls++;                                                   \
        return PMPI_##name(WORDS());                                      \
    }                                                                     \
    __attribute__((destructor)) static void print_##name(void)            \
    {                                                                     \
        if (name##_calls)                                                 \
            fprintf(stderr, "counted MPI_" #name " %ld\n", name##_calls); \
    }

CALLS
