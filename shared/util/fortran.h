/* Fortran's strings. It is inline and needs no library, so that the agent can use it too. */
#pragma once

#include <stddef.h>
#include <string.h>

/* The hidden argument. Some compilers pass a size_t, of which this is the low half. */
typedef int fortran_length;

/* The length without the trailing blanks. */
static inline size_t fortran_trim(const char *text, fortran_length length)
{
    static const char blanks[] = "        ";
    const size_t step = sizeof(blanks) - 1;
    size_t left = text && length > 0 ? (size_t)length : 0;

    while (left >= step && memcmp(text + left - step, blanks, step) == 0)
        left -= step;
    while (left && text[left - 1] == ' ')
        left--;
    return left;
}

/* Copies it trimmed, as much as fits, and adds a null byte. Returns `copy`. */
static inline char *fortran_copy(char *copy, size_t size, const char *text, fortran_length length)
{
    size_t kept = fortran_trim(text, length);

    kept = kept < size ? kept : size - 1;
    if (kept)
        memcpy(copy, text, kept);
    copy[kept] = '\0';
    return copy;
}
