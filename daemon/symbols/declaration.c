/* A declaration is: a template's return type, the name, the arguments, qualifiers, and clones. */
#include "daemon/symbols/declaration.h"

#include <ctype.h>
#include <string.h>

#include "shared/util/text.h"

#define OPERATOR "operator"

/* Returns the parenthesis that opens the last pair, if only qualifiers follow that; or null. */
static char *find_arguments(char *text)
{
    char *place = strrchr(text, ')');
    int depth = 0;

    if (!place || (place[1] && place[1] != ' '))
        return NULL;
    for (; place > text; place--) {
        depth += (*place == ')') - (*place == '(');
        if (depth == 0)
            return place;
    }
    return NULL;
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool starts_operator(const char *text, const char *place)
{
    return text_after(place, OPERATOR) && !is_in_word(place[strlen(OPERATOR)]) &&
           (place == text || !is_in_word(place[-1]));
}

/* The return type ends at the last blank outside all brackets, before any operator's sign. */
static const char *skip_return_type(const char *text)
{
    const char *name = text;
    int parentheses = 0;
    int angles = 0;

    for (const char *place = text; *place; place++) {
        bool is_outside = !parentheses && !angles;

        if (is_outside && starts_operator(text, place))
            break;
        /* The function around a lambda has its qualifiers: "f() const::{lambda()#1}". */
        if (is_outside && *place == ' ' && !text_after(place, " const::"))
            name = place + 1;
        parentheses += (*place == '(' || *place == '{') - (*place == ')' || *place == '}');
        angles += parentheses ? 0 : (*place == '<') - (*place == '>');
    }
    return name;
}

/* Turns GNU's " [clone .a] [clone .b]" and LLVM's " (.a.b)" into ".a.b", in a string of its own. */
static char *cut_clones(char *text)
{
    char *clones = strstr(text, " [clone .") ?: strstr(text, " (.");
    char *suffix = text_copy(clones ?: "");
    char *end = suffix;

    for (const char *dot = clones; dot && (dot = strchr(dot, '.'));) {
        size_t size = strcspn(dot, "])");

        end = mempcpy(end, dot, size);
        dot += size;
    }
    *end = '\0';
    if (clones)
        *clones = '\0';
    return suffix;
}

void declaration_trim(char *text)
{
    /* Behind a thunk's words, demangle() leaves the arguments too. */
    if (!strchr(text, '(') || strstr(text, " thunk to ") || strstr(text, " clone for "))
        return;

    char *suffix = cut_clones(text);
    char *end = find_arguments(text) ?: text + strlen(text);

    *end = '\0';
    const char *name = end > text && end[-1] == '>' ? skip_return_type(text) : text;
    memmove(text, name, (size_t)(end - name));
    memcpy(text + (end - name), suffix, strlen(suffix) + 1);
    free(suffix);
}
