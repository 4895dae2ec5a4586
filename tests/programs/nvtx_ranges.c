/* NVTX ranges and marks with known counts. It checks NVTX's return values, so it needs a tool. */
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "measured.h"

#define EVENT(type, field, value)                                    \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,               \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, \
                              .messageType = (type),                 \
                              .message.field = (value)})
#define NARROW(text) EVENT(NVTX_MESSAGE_TYPE_ASCII, ascii, text)
#define WIDE(text) EVENT(NVTX_MESSAGE_TYPE_UNICODE, unicode, text)
#define REGISTERED(handle) EVENT(NVTX_MESSAGE_TYPE_REGISTERED, registered, handle)

/* A range whose time lies between two that the program measures, and prints. */
struct watched {
    const char *name;
    nvtxRangeId_t id;
    double before_s;
    double after_s;
};

PLAIN static struct watched start_watched(const char *name)
{
    struct watched range = {.name = name, .before_s = read_s(CLOCK_MONOTONIC)};

    range.id = nvtxRangeStartA(name);
    range.after_s = read_s(CLOCK_MONOTONIC);
    return range;
}

PLAIN static void *end_watched(void *argument)
{
    const struct watched *range = argument;
    double least_s = read_s(CLOCK_MONOTONIC) - range->after_s;

    nvtxRangeEnd(range->id);
    fprintf(stderr, "%s %.9f %.9f\n", range->name, least_s,
            read_s(CLOCK_MONOTONIC) - range->before_s);
    return NULL;
}

PLAIN static void on_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

PLAIN static void push_and_pop(const char *name)
{
    CHECK(nvtxRangePushA(name) == nvtxRangePop());
}

static void forms(void)
{
    nvtxStringHandle_t kept = nvtxDomainRegisterStringA(NULL, "registered");

    REPEAT(3) {
        errno = EDOM;
        CHECK(nvtxRangePushA("narrow") == 0);
        CHECK(nvtxRangePushW(L"wide \u00e9\u4e16\U0001f600") == 1);
        CHECK(nvtxRangePushEx(REGISTERED(kept)) == 2);
        CHECK(nvtxRangePop() == 2);
        CHECK(nvtxRangePop() == 1);
        CHECK(nvtxRangePushEx(WIDE(L"event")) == 1);
        nvtxRangeEnd(nvtxRangeStartA("span"));
        nvtxRangeEnd(nvtxRangeStartW(L"span"));
        nvtxRangeEnd(nvtxRangeStartEx(NARROW("span")));
        CHECK(nvtxRangePop() == 1);
        CHECK(nvtxRangePop() == 0);
        CHECK(errno == EDOM);
    }
    nvtxMarkA("first");
    nvtxMarkW(L"second");
    nvtxMarkEx(REGISTERED(kept));
    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "the conductor of this job");
}

/* Its range begins deeper in the stack than the pop of the one around it. */
PLAIN MEASURED static void push_deep(nvtxDomainHandle_t domain, const char *name)
{
    volatile char padding[4096] = {0};

    CHECK(nvtxDomainRangePushEx(domain, NARROW(name)) == padding[0]);
}

static void domains(void)
{
    nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
    nvtxDomainHandle_t files = nvtxDomainCreateW(L"files");
    nvtxStringHandle_t kept = nvtxDomainRegisterStringW(files, L"write");

    CHECK(solver != files && solver == nvtxDomainCreateA("solver"));
    REPEAT(2) {
        CHECK(nvtxRangePushA("step") == 0);
        push_deep(solver, "step");
        CHECK(nvtxRangePop() == 0);
        CHECK(nvtxDomainRangePop(files) < 0);
        CHECK(nvtxDomainRangePushEx(files, REGISTERED(kept)) == 0);
        CHECK(nvtxDomainRangePop(files) == 0);
        CHECK(nvtxDomainRangePop(solver) == 0);
        nvtxDomainRangeEnd(files, nvtxDomainRangeStartEx(files, NARROW("flush")));
    }
    nvtxDomainMarkEx(solver, NARROW("converged"));
    nvtxDomainDestroy(solver);
}

static void overlaps(void)
{
    struct watched first = start_watched("first");

    usleep(20000);

    struct watched second = start_watched("second");
    usleep(20000);
    end_watched(&first);
    usleep(20000);
    push_and_pop("inside");
    end_watched(&second);
    usleep(20000);
}

static void same_name(void)
{
    struct watched both = start_watched("request");

    usleep(20000);

    nvtxRangeId_t later = nvtxRangeStartA("request");
    CHECK(later && both.id && later != both.id);
    nvtxRangeEnd(both.id);
    usleep(20000);
    both.id = later;
    end_watched(&both);
    usleep(20000);
}

PLAIN static void *start_orphan(void *range)
{
    *(struct watched *)range = start_watched("orphan");
    usleep(20000);
    return NULL;
}

static void other_threads(void)
{
    struct watched range;

    REPEAT(3) {
        range = start_watched("handed");
        usleep(10000);
        on_thread(end_watched, &range);
        usleep(10000);
        push_and_pop("after");
    }
    on_thread(start_orphan, &range);
    usleep(20000);
    end_watched(&range);
}

static void killed(void)
{
    struct watched handed = start_watched("handed");
    struct watched orphan;

    nvtxRangeStartA("running");
    nvtxRangeStartA("running");
    on_thread(start_orphan, &orphan);
    on_thread(end_watched, &handed);
    usleep(50000);
    raise(SIGKILL);
}

#define RELAYS 4
#define RELAY_ROUNDS 50000

PLAIN static void *relay(void *baton)
{
    REPEAT(RELAY_ROUNDS) {
        char name[] = {(char)('a' + turn % 16), '\0'};

        nvtxRangePushA("leg");
        nvtxRangeEnd(
            __atomic_exchange_n((nvtxRangeId_t *)baton, nvtxRangeStartA(name), __ATOMIC_ACQ_REL));
        CHECK(nvtxRangePop() == 0);
    }
    return NULL;
}

static void races(void)
{
    pthread_t threads[RELAYS];
    nvtxRangeId_t baton = nvtxRangeStartA("first");

    for (int i = 0; i < RELAYS; i++)
        CHECK(pthread_create(&threads[i], NULL, relay, &baton) == 0);
    for (int i = 0; i < RELAYS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    nvtxRangeEnd(baton);
}

static void forks(void)
{
    nvtxRangeId_t epoch = nvtxRangeStartA("epoch");
    int status;

    nvtxRangePushA("load");
    if (fork() == 0) {
        nvtxRangeId_t own = nvtxRangeStartA("child");

        nvtxRangeEnd(epoch);
        push_and_pop("batch");
        nvtxRangeEnd(own);
        _exit(nvtxRangePop());
    }
    CHECK(wait(&status) > 0 && status == 0);
    nvtxRangePop();
    nvtxRangeEnd(epoch);
}

static struct watched across;

PLAIN static void coroutine(void)
{
    nvtxRangePushA("away");
    end_watched(&across);
    nvtxRangePop();
}

static void switches(void)
{
    static char stack[256 * 1024];
    ucontext_t own;
    ucontext_t other;

    CHECK(getcontext(&other) == 0);
    other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    other.uc_link = &own;
    makecontext(&other, coroutine, 0);
    across = start_watched("across");
    usleep(10000);
    CHECK(swapcontext(&own, &other) == 0);
    push_and_pop("back");
}

static void steps(void)
{
    REPEAT(10) {
        nvtxRangeId_t span = nvtxRangeStartA("span");

        nvtxRangePushA("pushed");
        for (long i = 0; i <= turn; i++)
            push_and_pop("work");
        nvtxRangePop();
        nvtxRangeEnd(span);
    }
}

static void numbered(void)
{
    char name[100];

    REPEAT(100000) {
        long number = turn;

        snprintf(name, sizeof(name), "step %ld", number);
        nvtxRangePushA(name);
        snprintf(name, sizeof(name), "aten::mm, seq = %ld, op_id = %ld, sizes = [[8]]", number,
                 2 * number);
        push_and_pop(name);
        nvtxRangePop();
    }
    push_and_pop("last");
}

static void countless(void)
{
    REPEAT(100000) {
        char name[] = "....";

        for (long i = 0, rest = turn; i < 4; i++, rest /= 26)
            name[i] = (char)('a' + rest % 26);
        nvtxRangeEnd(nvtxRangeStartA(name));
    }
}

static void deep(void)
{
    for (int level = 0; level < 3000; level++)
        CHECK(nvtxRangePushA("level") == level);
    for (int level = 3000; level-- > 0;)
        CHECK(nvtxRangePop() == level);
    push_and_pop("after");
}

static void mistakes(void)
{
    nvtxRangeId_t twice = nvtxRangeStartA("twice");

    nvtxRangeEnd(twice);
    nvtxRangeEnd(twice);
    nvtxRangeEnd(0);
    nvtxRangeEnd(UINT64_C(0x7777007777));
    CHECK(nvtxRangePop() < 0);
    push_and_pop(NULL);
    CHECK(nvtxRangePushEx(NULL) == nvtxRangePop());
    nvtxMarkEx(NULL);
    nvtxNameOsThreadA(1, NULL);
}

MAIN(SCENARIO(forms), SCENARIO(domains), SCENARIO(overlaps), SCENARIO(same_name),
     SCENARIO(other_threads), SCENARIO(killed), SCENARIO(races), SCENARIO(forks),
     SCENARIO(switches), SCENARIO(steps), SCENARIO(numbered), SCENARIO(countless), SCENARIO(deep),
     SCENARIO(mistakes))
