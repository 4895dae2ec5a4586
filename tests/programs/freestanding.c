/* A program that needs no libc to build, so that it can be a 32-bit one anywhere. It exits 5. */
void _start(void)
{
    for (volatile int turn = 0; turn < 50000000; turn++)
        continue;
#if defined(__i386__)
    __asm__ volatile("int $0x80" : : "a"(1), "b"(5));
#endif
    __builtin_trap();
}
