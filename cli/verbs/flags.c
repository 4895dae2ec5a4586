/* Reads a command line by a table of flags. */
#include "cli/verbs/flags.h"

#include <errno.h>
#include <string.h>

#include "cli/verbs/verbs.h"

#define NAME_WIDTH 18

int flag_set_text(void *field, const char *value, struct error *error UNUSED)
{
    *(const char **)field = value;
    return 0;
}

int flag_set_output(void *field, const char *value, struct error *error)
{
    return flag_set_text(field, strcmp(value, "-") == 0 ? NULL : value, error);
}

int flags_find_format(const char *name, const char *see, const struct format **found,
                      struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    for (const struct format *const *format = formats; *format; format++) {
        *found = *format;
        if (strcmp((*format)->name, name) == 0)
            return 0;
        text_nearest_consider(&nearest, (*format)->name);
    }
    return verb_refuse_name("format", &nearest, see, error);
}

int flag_set_ranks(void *field, const char *value, struct error *error)
{
    struct query *query = field;

    query->options |= SELECT_RANK;
    return rank_list_parse(value, &query->ranks, error);
}

int flag_set_region(void *field, const char *value, struct error *error UNUSED)
{
    struct query *query = field;

    query->options |= SELECT_REGION;
    query->region = value;
    return 0;
}

int flag_set_since(void *field, const char *value, struct error *error)
{
    struct query *query = field;

    query->options |= SELECT_WINDOW;
    return quantity_parse_time(value, &query->window.since_ns, error);
}

int flag_set_until(void *field, const char *value, struct error *error)
{
    struct query *query = field;

    query->options |= SELECT_WINDOW;
    return quantity_parse_time(value, &query->window.until_ns, error);
}

int flags_check_window(const struct query *query, struct error *error)
{
    if (query->window.since_ns >= query->window.until_ns)
        return error_set(error, EINVAL, "the window is empty; --until must be later than --since");
    return 0;
}

void flags_print(const struct flag_table *table, FILE *stream)
{
    size_t width = NAME_WIDTH;

    for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++)
        width = MAX(width, strlen(flag->name) + 1 + strlen(flag->value));
    for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++)
        fprintf(stream, "  %s %-*s %s\n", flag->name, (int)(width - 1 - strlen(flag->name)),
                flag->value, flag->help);
}

static const struct flag *find_flag(const struct flag_table *table, const char *name,
                                    struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    text_nearest_consider(&nearest, "--help");
    for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++) {
        if (strcmp(flag->name, name) == 0)
            return flag;
        text_nearest_consider(&nearest, flag->name);
    }

    char *help = text_format("perfd %s --help", table->verb);
    verb_refuse_name("option", &nearest, help, error);
    free(help);
    return NULL;
}

/* Reads the option at argv[*index], and its value, which may be the next word. */
static int parse_flag(const struct flag_table *table, char **argv, int *index, void *options,
                      struct error *error)
{
    const char *word = argv[*index];
    const char *value = text_after(word, "-o");
    size_t length = strcspn(word, "=");
    char *name = value ? text_copy("--output") : text_format("%.*s", (int)length, word);
    const struct flag *flag = find_flag(table, name, error);
    struct error cause;

    free(name);
    if (!flag)
        return -EINVAL;
    if (!value && word[length] == '=')
        value = word + length + 1;
    else if (!value || !*value)
        value = argv[++*index];
    if (!value)
        return error_set(error, EINVAL, "%s needs a value: %s", flag->name, flag->help);
    if (flag->set((char *)options + flag->offset, value, &cause) < 0)
        return error_set(error, EINVAL, "%s: %s", flag->name, cause.text);
    return 0;
}

static int refuse_recording(const struct flag_table *table, const struct operands *operands,
                            const char *word, struct error *error)
{
    if (table->recording_count == 1)
        return error_set(error, EINVAL, "both '%s' and '%s' are given; name one recording",
                         operands->recordings[0], word);
    return error_set(error, EINVAL, "'%s' is a third recording; name two", word);
}

int flags_parse(const struct flag_table *table, int argc, char **argv, void *options,
                struct operands *operands, struct error *error)
{
    bool takes_flags = true;
    size_t count = 0;

    for (int i = 1; i < argc && !operands->help; i++) {
        const char *word = argv[i];

        if (!takes_flags || word[0] != '-') {
            if (count == table->recording_count)
                return refuse_recording(table, operands, word, error);
            operands->recordings[count++] = word;
        } else if (strcmp(word, "--") == 0) {
            takes_flags = false;
        } else if (options_word_is_help(word)) {
            operands->help = true;
        } else if (parse_flag(table, argv, &i, options, error) < 0) {
            return -EINVAL;
        }
    }
    return 0;
}
