/* Arithmetic on numbers that came from outside, and so may be anything. */
#pragma once

#include <stdint.h>

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t subtract_capped(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The factor must not be negative. */
static inline uint64_t scale_capped(uint64_t value, double factor)
{
    double product = (double)value * factor;

    return product < (double)UINT64_MAX ? (uint64_t)product : UINT64_MAX;
}
