/* Lets the agent's libraries load in a container whose glibc is older than the build's. */
#pragma once

/*
 * For a function that glibc 2.34 moved into libc. In an older one it is null unless the job has its
 * library. The import has no version, since before 2.30 one that names libc would end the process.
 */
#define OLD_SYMBOL(name)                                 \
    extern __typeof__(name)(name) __attribute__((weak)); \
    __asm__(".symver " #name "," #name "@")
