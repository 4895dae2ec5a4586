/* Instrumented code and signals. A scenario prints the counts that only it can know. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "measured.h"

#define ALTERNATE_BYTES (128 * 1024)

static volatile long signals;
static sigjmp_buf landing;

LEAF(leaf)
LEAF(in_handler)
LEAF(after)

static void handler(int number)
{
    (void)number;
    in_handler();
    signals++;
}

static void jumping_handler(int number)
{
    handler(number);
    siglongjmp(landing, 1);
}

PLAIN static void catch_signal(int number, void (*function)(int), int flags)
{
    struct sigaction action = {.sa_handler = function, .sa_flags = flags};
    struct sigaction old;

    CHECK(sigaction(number, &action, &old) == 0 && old.sa_handler == SIG_DFL);
}

PLAIN static void set_timer(int which, long first_us, long interval_us)
{
    CHECK(setitimer(which, &(struct itimerval){{0, interval_us}, {0, first_us}}, NULL) == 0);
}

/* The loop is almost all hooks, so most signals land inside the agent. */
PLAIN static void call_under_fire(int which, int number, int flags, long wanted)
{
    long calls = 0;

    catch_signal(number, handler, flags);
    set_timer(which, 200, 200);
    for (; signals < wanted; calls++)
        leaf();
    signal(number, SIG_IGN);
    after();
    fprintf(stderr, "leaf=%ld handler=%ld\n", calls, signals);
}

static void alarms(void)
{
    call_under_fire(ITIMER_REAL, SIGALRM, 0, 1000);
}

static void alarms_on_another_stack(void)
{
    static char stack[ALTERNATE_BYTES];

    CHECK(sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL) == 0);
    call_under_fire(ITIMER_REAL, SIGALRM, SA_ONSTACK, 1000);
}

static void alarms_on_a_carved_stack(void)
{
    char stack[ALTERNATE_BYTES];

    CHECK(sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL) == 0);
    call_under_fire(ITIMER_REAL, SIGALRM, SA_ONSTACK, 1000);
}

/* The kernel forgets this stack while a handler runs on it, so the agent cannot ask for it. */
static void alarms_on_a_hidden_stack(void)
{
    const int auto_disarm = INT_MIN;
    char stack[ALTERNATE_BYTES];

    CHECK(sigaltstack(&(stack_t){stack, auto_disarm, sizeof(stack)}, NULL) == 0);
    call_under_fire(ITIMER_REAL, SIGALRM, SA_ONSTACK, 1000);
}

static void own_profiler(void)
{
    call_under_fire(ITIMER_PROF, SIGPROF, 0, 30);
}

static void jumps_out_of_handlers(void)
{
    catch_signal(SIGALRM, jumping_handler, 0);
    REPEAT(1000) {
        if (!sigsetjmp(landing, 1)) {
            set_timer(ITIMER_REAL, 100, 0);
            for (;;)
                leaf();
        }
        after();
    }
}

MEASURED static void touch(volatile char *page)
{
    *page = 1;
}

static void own_fault_handler(void)
{
    static char stack[ALTERNATE_BYTES];
    char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL) == 0);
    catch_signal(SIGSEGV, jumping_handler, SA_ONSTACK);
    REPEAT(100) {
        if (!sigsetjmp(landing, 1))
            touch(page);
        after();
    }
}

static void blocking_calls(void)
{
    const struct timespec wait = {.tv_nsec = 2000000};
    int poller = epoll_create1(0);
    struct epoll_event event;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    REPEAT(30) {
        burn_ms(3);
        leaf();
        CHECK(nanosleep(&wait, NULL) == 0);
        CHECK(poll(NULL, 0, 2) == 0);
        CHECK(epoll_wait(poller, &event, 1, 2) == 0);
        CHECK(sigtimedwait(&set, NULL, &wait) < 0 && errno == EAGAIN);
    }
}

MAIN(SCENARIO(alarms), SCENARIO(alarms_on_another_stack), SCENARIO(alarms_on_a_carved_stack),
     SCENARIO(alarms_on_a_hidden_stack), SCENARIO(own_profiler), SCENARIO(jumps_out_of_handlers),
     SCENARIO(own_fault_handler), SCENARIO(blocking_calls))
