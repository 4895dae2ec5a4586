/* Naming a function by its module and offset, and forgetting addresses when a library is closed. */
#include "agent/functions.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "agent/names.h"
#include "agent/system.h"
#include "agent/thread.h"

#define MODULES_MAX 1024

OLD_SYMBOL(dlsym);

struct module {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    uint32_t name;
};

/* Entries never change once they are written, except for the era in which they were last seen. */
static struct {
    struct module module;
    _Atomic uint64_t era;
} known[MODULES_MAX];

static _Atomic uint32_t known_count;
_Atomic uint64_t functions_era = 1;

static uint32_t count_known(void)
{
    uint32_t count = known_count;

    return MIN(count, MODULES_MAX);
}

static void note_module(void *context, const struct system_mapping *mapping)
{
    struct stat status = {0};

    /* A library that is overwritten in place keeps its path and inode, and is another module. */
    syscall(SYS_newfstatat, AT_FDCWD, mapping->path, &status, 0);
    struct name_key key = {
        .kind = NAME_MODULE,
        .module = (uint32_t)(status.st_mtim.tv_sec ^ status.st_mtim.tv_nsec),
        .value = mapping->inode,
        .text = mapping->path,
    };
    *(struct module *)context =
        (struct module){mapping->start, mapping->end, mapping->offset, names_intern(&key)};
}

static void remember(const struct module *module, uint64_t era)
{
    uint32_t count = count_known();

    for (uint32_t i = 0; i < count; i++) {
        const struct module *old = &known[i].module;

        if (known[i].era && old->name == module->name && old->start == module->start &&
            old->end == module->end && old->offset == module->offset) {
            known[i].era = era;
            return;
        }
    }
    uint32_t index = count < MODULES_MAX ? known_count++ : MODULES_MAX;
    if (index < MODULES_MAX) {
        known[index].module = *module;
        known[index].era = era;
    }
}

/* Without /proc, the result has no name and starts at 0, and the daemon places the address. */
static struct module find_module(uintptr_t address)
{
    uint64_t era = functions_era;
    uint32_t count = count_known();
    struct module module = {0};

    for (uint32_t i = 0; i < count; i++) {
        if (known[i].era == era && address >= known[i].module.start &&
            address < known[i].module.end)
            return known[i].module;
    }

    int saved_errno = errno;
    system_find_mapping(address, note_module, &module);
    errno = saved_errno;
    if (module.name)
        remember(&module, era);
    return module;
}

uint32_t function_name(uintptr_t address)
{
    static AGENT_THREAD_LOCAL uintptr_t naming;

    /* If the job has instrumented its own memchr, say, naming that would need its name. */
    if (naming == address)
        return NAME_OTHER;

    uintptr_t outer = naming;
    naming = outer ? outer : address;
    struct module module = find_module(address);
    uint32_t name = names_intern(&(struct name_key){
        .kind = NAME_FUNCTION,
        .module = module.name,
        .value = address - module.start + module.offset,
    });
    naming = outer;
    return name;
}

uint32_t function_name_from_text(const char *text)
{
    /* So that its address is forgotten when its library is closed. */
    find_module((uintptr_t)text);
    return text ? names_intern(&(struct name_key){.kind = NAME_FUNCTION, .text = text}) : NAME_NULL;
}

/* Unlike dlopen, dlclose does not look at its caller, so wrapping it changes nothing. */
AGENT_EXPORT int dlclose(void *handle)
{
    static int (*_Atomic next)(void *);

    if (!next && dlsym)
        next = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");

    int result = next ? next(handle) : 0;
    functions_era++;
    if (known_count)
        threads_forget_addresses();
    return result;
}
