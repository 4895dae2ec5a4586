// Functions to probe, each called a known number of times. The argument picks what the job does.
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define PROBED extern "C" __attribute__((noipa))

static std::jmp_buf landing;
static int destroyed;

PROBED int p_leaf(int value)
{
    return value + 1;
}
PROBED int p_nap(int)
{
    return usleep(20000) + 1;
}
PROBED int p_outer(int value)
{
    return p_leaf(value) + p_leaf(value) + p_nap(0);
}
PROBED int p_deep(int depth)
{
    return depth > 1 ? p_leaf(p_deep(depth - 1)) + depth : 0;
}
PROBED int p_tail(int value)
{
    return p_nap(value);
}
PROBED int p_away(int)
{
    return getppid();
}

PROBED int p_throws(int value)
{
    struct Guard {
        ~Guard()
        {
            destroyed++;
        }
    } guard;

    if (value % 2 == 0)
        throw std::runtime_error("even");
    return value;
}

PROBED int p_jumps(int value)
{
    if (value % 2 == 0)
        std::longjmp(landing, 1);
    return value;
}

#ifdef __x86_64__
// A loop from the first instruction, which the kernel cannot probe; and data that looks like a
// return.
extern "C" int p_loops(int rounds), p_reads_itself();
asm(".text\n"
    ".type p_loops, @function\n"
    "p_loops: endbr64; lock incl -8(%rsp); dec %edi; jnz p_loops; ret\n"
    ".size p_loops, . - p_loops\n"
    ".type p_reads_itself, @function\n"
    "p_reads_itself: movzbl 1f(%rip), %eax; ret\n"
    "1: .byte 0xc3\n"
    ".size p_reads_itself, . - p_reads_itself\n");
#endif

static void repeat(int (*function)(int), int count)
{
    for (int i = 0; i < count; i++)
        function(3);
}

__attribute__((constructor)) static void before_main()
{
    p_leaf(0);
}

static void leave_abruptly()
{
    static int caught, jumped, i;

    for (i = 0; i < 100; i++) {
        try {
            p_throws(i);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    for (i = 0; i < 100; i++) {
        if (setjmp(landing))
            jumped++;
        else
            p_jumps(i);
    }
    std::printf("caught %d, destroyed %d, jumped %d\n", caught, destroyed, jumped);
}

static void do_all()
{
    leave_abruptly();
    repeat(p_away, 5);
    repeat(p_outer, 2);
    repeat(p_tail, 1);
    p_deep(40);
#ifdef __x86_64__
    repeat(p_loops, 7);
    std::printf("read %x\n", p_reads_itself());
#endif
    std::thread(repeat, p_leaf, 1000).join();
    if (fork() == 0) {
        repeat(p_leaf, 300);
        _exit(0);
    }
    wait(nullptr);
}

// Makes as many calls as each line says.
PROBED int p_serve()
{
    std::puts("ready");
    for (int count; std::fflush(stdout), std::scanf("%d", &count) == 1; std::puts("done"))
        std::thread(repeat, p_leaf, count).join();
    return 0;
}

int main(int, char **argv)
{
    if (std::strcmp(argv[1], "all") == 0)
        do_all();
    else if (std::strcmp(argv[1], "serve") == 0)
        p_serve();
    else
        repeat((int (*)(int))dlsym(dlopen(argv[1], RTLD_NOW), "p_leaf"), 50);
    return 0;
}
