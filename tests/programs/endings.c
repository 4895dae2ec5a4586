/* Instrumented programs that end with calls open. */
#include <signal.h>
#include <unistd.h>

#include "measured.h"

LEAF(leaf)

MEASURED static void work(void)
{
    REPEAT(1000)
        leaf();
}

#define ENDING(name, statement)                                   \
    static void name(void)                                        \
    {                                                             \
        work();                                                   \
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL); \
        statement;                                                \
    }

static int *volatile nowhere;

ENDING(by_exit, exit(3))
ENDING(by_quick_exit, _exit(4))
ENDING(by_abort, abort())
ENDING(by_fault, *nowhere = 1)
ENDING(by_kill, raise(SIGKILL))

MAIN(SCENARIO(by_exit), SCENARIO(by_quick_exit), SCENARIO(by_abort), SCENARIO(by_fault),
     SCENARIO(by_kill))
