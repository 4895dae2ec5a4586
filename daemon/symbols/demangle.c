/* Removes what compilers and linkers add to a function's name. */
#include "daemon/symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "daemon/symbols/fortran.h"
#include "shared/util/text.h"

struct output {
    char text[DEMANGLE_SYMBOL_SIZE_MAX];
    size_t size;
    jmp_buf full;
};

/* Returns the length of the suffix of a clone that starts at `dot`, or 0. */
static size_t clone_suffix_size(const char *dot)
{
    static const struct {
        const char *text;
        bool is_numbered;
    } suffixes[] = {
        {".cold", false},  {".localalias", false}, {".isra", true},  {".constprop", true},
        {".part", true},   {".lto_priv", true},    {".clone", true}, {".llvm", true},
        {".__uniq", true}, {".specialized", true},
    };

    for (size_t index = 0; index < LENGTH(suffixes); index++) {
        const char *rest = text_after(dot, suffixes[index].text);
        if (!rest)
            continue;
        if (rest[0] == '.' && isdigit((unsigned char)rest[1]))
            rest += 1 + strspn(rest + 1, "0123456789");
        else if (suffixes[index].is_numbered)
            continue;
        if (rest[0] == '.' || rest[0] == '\0')
            return (size_t)(rest - dot);
    }
    return 0;
}

static void remove_clone_suffixes(char *symbol)
{
    for (char *dot = symbol; (dot = strchr(dot, '.'));) {
        size_t size = dot > symbol ? clone_suffix_size(dot) : 0;

        if (size)
            memmove(dot, dot + size, strlen(dot + size) + 1);
        else
            dot++;
    }
}

static void append(const char *text, size_t size, void *context)
{
    struct output *output = context;
    size_t taken = MIN(size, sizeof(output->text) - output->size);

    memcpy(output->text + output->size, text, taken);
    output->size += taken;
    /* A name can be exponentially longer than its symbol. The demanglers hold nothing to free. */
    if (taken < size)
        longjmp(output->full, 1);
}

static bool demangle_into(struct output *output, const char *symbol)
{
    output->size = 0;
    if (setjmp(output->full))
        return true;
    return cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, output);
}

/* Frees the symbol, or returns it. */
static char *demangle_fortran(char *symbol)
{
    char *name = fortran_demangle(symbol);

    if (!name)
        return symbol;
    free(symbol);
    return name;
}

char *demangle(const char *symbol)
{
    char *plain = text_format("%.*s", (int)strcspn(symbol, "@"), symbol);
    struct output output;

    remove_clone_suffixes(plain);
    if (strlen(plain) > DEMANGLE_SYMBOL_SIZE_MAX || !demangle_into(&output, plain))
        return demangle_fortran(plain);

    /* Other suffixes, such as OpenMP's "._omp_fn.0", mark code that is worth telling apart. */
    const char *suffix = text_after(plain, "_Z") ? strchrnul(plain, '.') : "";
    char *name = text_format("%.*s%s", (int)output.size, output.text, suffix);
    free(plain);
    return name;
}

bool demangle_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t old;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, DEMANGLE_STACK_SIZE);
    /* The thread inherits the mask, and so never takes a signal that is meant for the daemon. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int code = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_attr_destroy(&attributes);
    return code == 0;
}

static void *run_demangle(void *symbol)
{
    return demangle(symbol);
}

char *demangle_on_own_stack(const char *symbol)
{
    pthread_t thread;
    void *name = NULL;

    if (!demangle_start_thread(&thread, run_demangle, (void *)symbol))
        return text_copy(symbol);
    pthread_join(thread, &name);
    return name;
}
