/* The patterns of --output. */
#include "cli/options/pattern.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

/* Returns the length of the escape that starts at a percent sign, or 0 if there is none. */
static size_t escape_length(const char *text)
{
    const char *name = text_after(text, "%q{");
    const char *brace = name ? strchr(name, '}') : NULL;

    if (brace && brace > name)
        return (size_t)(brace + 1 - text);
    return text[1] == 'j' || text[1] == '%' ? 2 : 0;
}

int pattern_check(const char *pattern, struct error *error)
{
    for (const char *text = pattern; (text = strchr(text, '%')); text += escape_length(text)) {
        if (escape_length(text) == 0)
            return error_set(error, EINVAL, "'%s' has a %% that starts none of %%j, %%q{VAR}, %%%%",
                             pattern);
    }
    return 0;
}

static int write_escape(FILE *stream, const char *escape, const char *job_key, struct error *error)
{
    if (escape[1] != 'q') {
        fputs(escape[1] == 'j' ? job_key : "%", stream);
        return 0;
    }

    char *name = memory_check(strndup(escape + strlen("%q{"), escape_length(escape) - 4));
    const char *value = getenv(name);
    int result = 0;
    if (value && *value)
        fputs(value, stream);
    else
        result = error_set(error, EINVAL, "--output uses the variable %s, which is not set", name);
    free(name);
    return result;
}

int pattern_expand(const char *pattern, const char *job_key, char **expanded, struct error *error)
{
    size_t size;
    FILE *stream = memory_check(open_memstream(expanded, &size));
    int result = pattern_check(pattern, error);

    while (result == 0 && *pattern) {
        if (*pattern == '%') {
            result = write_escape(stream, pattern, job_key, error);
            pattern += escape_length(pattern);
        } else {
            fputc(*pattern++, stream);
        }
    }
    fclose(stream);
    if (result < 0) {
        free(*expanded);
        *expanded = NULL;
    }
    return result;
}
