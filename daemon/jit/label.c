/* The forms of the labels of CPython, HotSpot and V8. Any other label is a name as it stands. */
#include "daemon/jit/label.h"

#include <ctype.h>
#include <string.h>

#include "shared/util/text.h"

static char *copy_between(const char *start, const char *end)
{
    return text_format("%.*s", (int)(end - start), start);
}

/* A name such as "<module>" says nothing without its file. */
static void add_file_to_name(struct label *label)
{
    char *name = text_format("%s:%s", basename(label->file), label->name);

    free(label->name);
    label->name = name;
}

/* "Solver.step:/home/me/solver.py" */
static void parse_python(struct label *label, const char *text)
{
    const char *colon = strchr(text, ':');

    label->is_python = true;
    if (!colon || colon == text || !colon[1])
        return;
    label->name = copy_between(text, colon);
    label->file = text_copy(colon + 1);
    if (*text == '<')
        add_file_to_name(label);
}

/* "long demo.Solver.step(long, int)"; but not "StubRoutines (1)". */
static void parse_java(struct label *label, const char *text)
{
    const char *blank = strchr(text, ' ');
    const char *end = blank ? blank + 1 + strcspn(blank + 1, " (") : NULL;

    if (end && *end == '(' && memchr(blank, '.', (size_t)(end - blank)))
        label->name = copy_between(blank + 1, end);
}

/* Returns where ":NUMBER" starts if the text has that before `end`, or else `end`. */
static const char *strip_number(const char *text, const char *end)
{
    const char *digits = end;

    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < end && digits > text && digits[-1] == ':' ? digits - 1 : end;
}

/* "JS:*step /home/me/solver.js:12:14", where the sign tells which compiler made the code. */
static void parse_node(struct label *label, const char *text)
{
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};

    if (!text_starts_with_any(text, kinds, LENGTH(kinds)))
        return;
    text = strchr(text, ':') + 1;
    text += strspn(text, "~^+*'");

    const char *end = text + strlen(text);
    const char *column = strip_number(text, end);
    const char *line = strip_number(text, column);
    const char *blank = strstr(text, " /") ?: strrchr(text, ' ');
    if (!blank || blank + 1 >= line)
        return;
    label->name = blank == text ? text_copy("<anonymous>") : copy_between(text, blank);
    label->file = copy_between(blank + 1, line);
    label->line = line < end ? (uint32_t)strtoul(line + 1, NULL, 10) : 0;
    if (blank == text)
        add_file_to_name(label);
}

void label_init(struct label *label, const char *text, enum runtime runtime)
{
    const char *python = text_after(text, LABEL_PYTHON_PREFIX);

    *label = (struct label){0};
    if (python)
        parse_python(label, python);
    else if (runtime == RUNTIME_JAVA)
        parse_java(label, text);
    else if (runtime == RUNTIME_NODE)
        parse_node(label, text);
    if (!label->name)
        label->name = text_copy(text);
}

void label_finish(struct label *label)
{
    free(label->name);
    free(label->file);
}
