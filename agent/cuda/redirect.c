/* Leads the calls of a library's functions to others. */
#include "agent/cuda/redirect.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "agent/objects.h"

struct work {
    struct redirection *redirections;
    size_t count;
    int memory;
    bool failed;
};

/* The word may be read-only, and mprotect could race with a thread that is loading its object. */
static void overwrite(struct work *work, const void *word, uintptr_t value)
{
    work->failed |=
        pwrite(work->memory, &value, sizeof(value), (off_t)(uintptr_t)word) != sizeof(value);
}

static void redirect_symbol(struct work *work, const struct redirection *redirection)
{
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;

    if (!dladdr1(redirection->original, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        strcmp(info.dli_sname, redirection->name) != 0) {
        work->failed = true;
        return;
    }
    /* The loader adds the library's base to the value, and the sum may wrap. */
    overwrite(work, &symbol->st_value,
              symbol->st_value + (uintptr_t)redirection->replacement -
                  (uintptr_t)redirection->original);
}

static void redirect_import(const struct import *import, void *context)
{
    struct work *work = context;

    for (size_t i = 0; i < work->count; i++) {
        const struct redirection *redirection = &work->redirections[i];

        if (redirection->original && *import->slot == redirection->original)
            overwrite(work, import->slot, (uintptr_t)redirection->replacement);
    }
}

bool redirect(void *library, struct redirection *redirections, size_t count)
{
    struct work work = {redirections, count, open("/proc/self/mem", O_WRONLY | O_CLOEXEC), false};

    if (work.memory < 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        redirections[i].original = dlsym(library, redirections[i].name);
        if (redirections[i].original)
            redirect_symbol(&work, &redirections[i]);
    }
    objects_visit_imports(redirect_import, &work);
    close(work.memory);
    return !work.failed;
}
