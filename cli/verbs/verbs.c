/* What several verbs do alike. */
#include "cli/verbs/verbs.h"

#include <errno.h>

int verb_with_options(enum options_verb verb, char **arguments, const char *help,
                      int (*act)(struct options *options, struct error *error))
{
    struct options options;
    struct error error;

    int result = options_parse(&options, verb, arguments, &error) < 0 ? -EINVAL : 0;
    if (result == 0 && options.request == OPTIONS_HELP) {
        printf("%s\nOptions:\n", help);
        options_print_help(stdout, verb);
    } else if (result == 0 && options.request == OPTIONS_VERSION) {
        puts("perfd " PERFD_VERSION);
    } else if (result == 0) {
        result = act(&options, &error);
    }
    if (result < 0)
        log_line("%s", error.text);
    options_finish(&options);
    return verb_exit_code(result);
}

int verb_refuse_name(const char *kind, const struct text_nearest *nearest, const char *see,
                     struct error *error)
{
    if (nearest->best)
        return error_set(error, EINVAL, "unknown %s '%s'; did you mean %s? See `%s`.", kind,
                         nearest->wrong, nearest->best, see);
    return error_set(error, EINVAL, "unknown %s '%s'; see `%s`", kind, nearest->wrong, see);
}

int verb_exit_code(int result)
{
    return result == -EINVAL ? EXIT_USAGE : result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
