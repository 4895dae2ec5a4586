/*
 * The bundle's bin/perfd and bin/perfd-run, which scripts/bundle links statically. It runs the
 * program of its name in libexec/: with the node's glibc if that is new enough, else with the
 * bundle's. A shell script would change the job's environment, and LD_LIBRARY_PATH would reach it.
 */
#include <errno.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_OWN_FAILURE 125

#if defined(__x86_64__)
#define NODE_LOADER "/lib64/ld-linux-x86-64.so.2"
#elif defined(__aarch64__)
#define NODE_LOADER "/lib/ld-linux-aarch64.so.1"
#endif

/* Since glibc 2.33 the loader holds the text of its --version. */
static bool node_glibc_will_do(void)
{
    static const char sign[] = " release version ";
    static char bytes[1 << 20];
    FILE *loader = fopen(NODE_LOADER, "re");

    if (!loader)
        return false;

    size_t size = fread(bytes, 1, sizeof(bytes) - 1, loader);
    const char *found = memmem(bytes, size, sign, strlen(sign));
    fclose(loader);
    return found && strverscmp(found + strlen(sign), gnu_get_libc_version()) >= 0;
}

static int fail(const char *what)
{
    fprintf(stderr, "perfd: cannot run %s: %s; is /proc mounted, and all of the bundle unpacked?\n",
            what, strerror(errno));
    return EXIT_OWN_FAILURE;
}

int main(int count, char **arguments)
{
    static char root[PATH_MAX];
    const char *own_folders = getenv("LD_LIBRARY_PATH");
    char *program;
    char *loader;
    char *folders;

    if (count < 1 || readlink("/proc/self/exe", root, sizeof(root) - 1) < 0)
        return fail("from /proc/self/exe");

    char *name = basename(root);
    name[-1] = '\0';
    *basename(root) = '\0';
    if (asprintf(&program, "%slibexec/%s", root, name) < 0)
        return fail(name);
    if (node_glibc_will_do()) {
        execv(program, arguments);
        return fail(program);
    }

    /* The loader has the program's name and depth, since it is what /proc/self/exe shows. */
    own_folders = own_folders ? own_folders : "";
    if (asprintf(&loader, "%sglibc/%s", root, name) < 0 ||
        asprintf(&folders, "%sglibc%s%s", root, *own_folders ? ":" : "", own_folders) < 0)
        return fail(name);

    char *first[] = {loader, "--library-path", folders, program};
    char **words = calloc(1, sizeof(first) + (size_t)count * sizeof(*words));
    if (words) {
        memcpy(words, first, sizeof(first));
        memcpy((char *)words + sizeof(first), arguments + 1, (size_t)count * sizeof(*words));
        execv(loader, words);
    }
    free(words);
    return fail(loader);
}
