/* What a command line of Python or torchrun runs. */
#include "shared/util/python.h"

#include <string.h>

#include "shared/util/text.h"

static const char *const torchrun_names[] = {"torchrun", "torch.distributed.run",
                                             "torch.distributed.launch", NULL};

/* All of its other options take a value. Each may be spelled with underscores too. */
static const char *const torchrun_flags[] = {
    "-m",        "--module", "--standalone", "--no-python", "--run-path", "--virtual-local-rank",
    "--use-env", NULL,
};

static bool is_listed(const char *const *list, const char *word)
{
    for (; *list; list++) {
        size_t at = 0;

        while (word[at] && (word[at] == '_' ? '-' : word[at]) == (*list)[at])
            at++;
        if (!word[at] && !(*list)[at])
            return true;
    }
    return false;
}

bool python_is_interpreter(const char *path)
{
    const char *version = text_after(basename(path), "python");

    return version && !version[strspn(version, "0123456789.t")];
}

char *const *python_script(char *const *command)
{
    if (!python_is_interpreter(command[0]))
        return NULL;
    for (char *const *word = command + 1; *word; word++) {
        if (**word != '-')
            return word;

        /* Short options can be joined, and these four end such a word or take its rest. */
        const char *valued = (*word)[1] == '-' ? NULL : strpbrk(*word, "cmWX");
        if (!(*word)[1] || (valued && (*valued == 'c' || (*valued == 'm' && valued[1]))))
            return NULL;
        word += valued && *valued != 'm' && !valued[1] && word[1];
    }
    return NULL;
}

bool python_is_torchrun(char *const *command)
{
    char *const *script = python_script(command);

    return is_listed(torchrun_names, basename(script ? *script : *command));
}

char *const *python_torchrun_worker(char *const *command)
{
    char *const *script = python_script(command);

    for (char *const *word = (script ? script : command) + 1; *word; word++) {
        if (**word != '-')
            return word;
        word += word[1] && !strchr(*word, '=') && strcmp(*word, "--") != 0 &&
                !is_listed(torchrun_flags, *word);
    }
    return NULL;
}
