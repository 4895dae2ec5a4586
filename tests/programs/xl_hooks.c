/* Calls the hooks of IBM XL's -qfunctrace where that compiler would, and with its arguments. */
#include <setjmp.h>
#include <stdio.h>

void __func_trace_enter(const char *name, const char *file, int line, void **data);
void __func_trace_exit(const char *name, const char *file, int line, void **data);
void __func_trace_catch(const char *name, const char *file, int line, void **data);

#define TRACED __attribute__((noinline)) static void
#define ENTER(text)                  \
    static const char name[] = text; \
    static void *data;               \
    __func_trace_enter(name, __FILE__, __LINE__, &data)
#define EXIT() __func_trace_exit(name, __FILE__, __LINE__, &data)

static jmp_buf handler;
static volatile long leaves;

TRACED leaf(void)
{
    ENTER("_ZN4mesh4leafEv");
    leaves++;
    EXIT();
}

TRACED descend(int depth)
{
    ENTER("descend");
    if (depth > 1)
        descend(depth - 1);
    else
        leaf();
    EXIT();
}

TRACED thrower(void)
{
    ENTER("thrower");
    longjmp(handler, 1);
}

TRACED catcher(void)
{
    ENTER("catcher");
    if (!setjmp(handler))
        thrower();
    __func_trace_catch(name, __FILE__, __LINE__, &data);
    leaf();
    EXIT();
}

int main(void)
{
    ENTER("main");
    for (int i = 0; i < 100; i++) {
        descend(2);
        catcher();
    }
    for (int i = 0; i < 5000000; i++)
        leaf();
    printf("%ld\n", leaves);
    EXIT();
    return 0;
}
