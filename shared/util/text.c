/* Strings. */
#include "shared/util/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "shared/util/memory.h"

char *text_copy(const char *text)
{
    return memory_check(strdup(text));
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : text);
}

/* Returns the length of the UTF-8 character at `bytes`, or 0 if it is not a valid one. */
static size_t decode_character(const unsigned char *bytes, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

/* C0, C1, and Unicode's line breaks and changes of direction, which reorder a terminal's line. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_escape_into(char *escaped, const char *text, enum text_rule rule)
{
    for (const unsigned char *bytes = (const unsigned char *)text; *bytes;) {
        uint32_t character;
        size_t length = decode_character(bytes, &character);

        if (length == 0 || (is_control(character) && rule == TEXT_PRINTABLE)) {
            escaped += snprintf(escaped, sizeof("\\xNN"), "\\x%02x", *bytes++);
            continue;
        }
        while (length-- > 0)
            *escaped++ = (char)*bytes++;
    }
    *escaped = '\0';
}

char *text_escape(const char *text, enum text_rule rule)
{
    char *escaped = memory_resize(NULL, TEXT_ESCAPED_SIZE(strlen(text)), 1);

    text_escape_into(escaped, text, rule);
    return memory_resize(escaped, strlen(escaped) + 1, 1);
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_quote(const char *word)
{
    bool is_plain = *word != '\0';

    for (const char *letter = word; *letter; letter++)
        is_plain = is_plain && (isalnum((unsigned char)*letter) || strchr("%+,-./:=@_", *letter));
    if (is_plain)
        return text_copy(word);

    char *quoted = memory_new(strlen(word) + 1, 4);
    char *end = stpcpy(quoted, "'");
    for (; *word; word++) {
        if (*word == '\'')
            end = stpcpy(end, "'\\''");
        else
            *end++ = *word;
    }
    *end = '\'';
    return quoted;
}

bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (text_after(text, prefixes[i]))
            return true;
    }
    return false;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

void text_split(text_list *list, const char *text, char separator)
{
    while (*text) {
        const char *next = strchrnul(text, separator);
        const char *end = next;

        while (text < end && isspace((unsigned char)*text))
            text++;
        while (text < end && isspace((unsigned char)end[-1]))
            end--;
        if (text < end)
            array_append(list, memory_check(strndup(text, (size_t)(end - text))));
        text = *next ? next + 1 : next;
    }
}

char *text_cut_line(char **text)
{
    char *line = *text;
    char *end = line + strcspn(line, "\r\n");

    *text = end + (text_after(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    return text_after(line, TEXT_BYTE_ORDER_MARK) ? line + strlen(TEXT_BYTE_ORDER_MARK) : line;
}

void text_list_finish(text_list *list)
{
    array_for_each(text, list)
        free(*text);
    array_finish(list);
}

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t length = strlen(to);
    size_t *row = memory_new(length + 1, sizeof(*row));

    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *from; from++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            bool differ = tolower((unsigned char)*from) != tolower((unsigned char)to[i - 1]);
            size_t inserted = MIN(row[i], row[i - 1]) + 1;
            size_t replaced = diagonal + differ;

            diagonal = row[i];
            row[i] = MIN(inserted, replaced);
        }
    }
    size_t distance = row[length];
    free(row);
    return distance;
}

void text_nearest_consider(struct text_nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->wrong, candidate);
    size_t longest = MAX(strlen(nearest->wrong), strlen(candidate));
    bool abbreviated = strlen(nearest->wrong) >= 3 && text_after(candidate, nearest->wrong);

    if ((2 * distance <= longest || abbreviated) &&
        (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
