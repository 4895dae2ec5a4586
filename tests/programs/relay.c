/* A library that calls back from a stack frame of its own. */
void relay(void (*function)(void))
{
    function();
    __asm__ volatile("");
}
