/* Instrumented functions that are left by longjmp, or by switching stacks. */
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

#include "measured.h"

#define STACK_BYTES (256 * 1024)

static jmp_buf landing;

LEAF(after)
LEAF(between)
LEAF(inside)

MEASURED static void after_with_large_frame(void)
{
    char bytes[4096];

    explicit_bzero(bytes, sizeof(bytes));
}

MEASURED static void jumper(void)
{
    longjmp(landing, 1);
}

MEASURED static void middle(void)
{
    jumper();
}

MEASURED static void lander(void (*next)(void))
{
    if (!setjmp(landing))
        middle();
    if (next)
        next();
}

static void jump(void)
{
    REPEAT(100) {
        lander(after);
        lander(after_with_large_frame);
        lander(NULL);
        after();
    }
}

static void jump_and_retry(void)
{
    REPEAT(10000) {
        if (!setjmp(landing))
            middle();
    }
    after();
}

MEASURED static void dive(int levels)
{
    if (levels > 1)
        dive(levels - 1);
    else if (levels == 1)
        jumper();
}

static void jump_from_the_deep(void)
{
    REPEAT(3) {
        if (!setjmp(landing))
            dive(10000);
        after();
    }
}

static ucontext_t scheduler;
static ucontext_t coroutines[2];
static int running;

MEASURED static void yield(void)
{
    swapcontext(&coroutines[running], &scheduler);
}

MEASURED static void coroutine(void)
{
    REPEAT(10) {
        inside();
        yield();
    }
}

MEASURED static void resume(void)
{
    swapcontext(&scheduler, &coroutines[running]);
}

MEASURED static void schedule(char *stacks)
{
    for (running = 0; running < 2; running++) {
        ucontext_t *context = &coroutines[running];

        getcontext(context);
        context->uc_stack = (stack_t){stacks + running * STACK_BYTES, 0, STACK_BYTES};
        context->uc_link = &scheduler;
        makecontext(context, coroutine, 0);
    }
    REPEAT(11) {
        for (running = 0; running < 2; running++) {
            resume();
            between();
        }
    }
}

static void heap_stacks(void)
{
    char *stacks = malloc(2 * STACK_BYTES);

    schedule(stacks);
    after();
    free(stacks);
}

static void *thread_main(void *stacks)
{
    schedule(stacks);
    after();
    return NULL;
}

/* These stacks lie above the thread's own. */
static void stacks_above(void)
{
    char stacks[2 * STACK_BYTES];
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, thread_main, stacks) == 0);
    pthread_join(thread, NULL);
}

MEASURED static void carve(void)
{
    char stacks[2 * STACK_BYTES];

    schedule(stacks);
}

static void carved_stacks(void)
{
    carve();
    after();
}

MAIN(SCENARIO(jump), SCENARIO(jump_and_retry), SCENARIO(jump_from_the_deep), SCENARIO(heap_stacks),
     SCENARIO(stacks_above), SCENARIO(carved_stacks))
