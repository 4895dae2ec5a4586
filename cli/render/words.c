/* Numbers and names, spelled for people. */
#include "cli/render/words.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "shared/util/number.h"

#define ELLIPSIS "..."
#define PATH_SEPARATOR " > "
#define WIDTH_MIN 8
/* Where decimals stop mattering, and where a double stops counting in ones. */
#define GROUPED_MIN 1e4
#define GROUPED_MAX 1e15
#define HOURS_FROM_S 10000

struct words words_count(uint64_t count)
{
    struct words words = {0};
    char digits[sizeof("18446744073709551615")];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    char *end = words.text;

    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return words;
}

struct words words_number(double number)
{
    double size = number < 0 ? -number : number;
    struct words words;

    if (size >= GROUPED_MIN && size < GROUPED_MAX)
        snprintf(words.text, sizeof(words.text), "%s%.30s", number < 0 ? "-" : "",
                 words_count((uint64_t)llround(size)).text);
    else
        snprintf(words.text, sizeof(words.text), "%g", number);
    return words;
}

/* Shows three digits, or all of those before the point. */
static struct words with_unit(double value, const char *unit)
{
    struct words words;

    snprintf(words.text, sizeof(words.text), "%.*f %s", (value < 9.995) + (value < 99.95), value,
             unit);
    return words;
}

struct words words_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    struct words words;

    for (; value >= (double)KIB; unit++)
        value /= (double)KIB;
    if (unit > 0)
        return with_unit(value, units[unit]);
    snprintf(words.text, sizeof(words.text), "%" PRIu64 " B", bytes);
    return words;
}

static struct words spell_duration(double seconds)
{
    struct words words = {"0"};

    if (seconds >= HOURS_FROM_S)
        return with_unit(seconds / 3600, "h");
    if (seconds >= 0.9995)
        return with_unit(seconds, "s");
    if (seconds >= 0.9995e-3)
        return with_unit(seconds * 1e3, "ms");
    if (seconds >= 0.9995e-6)
        return with_unit(seconds * 1e6, "us");
    if (seconds > 0)
        snprintf(words.text, sizeof(words.text), "%.0f ns", seconds * 1e9);
    return words;
}

struct words words_seconds(double seconds)
{
    struct words words;

    if (seconds > -0.5e-9)
        return spell_duration(seconds);
    snprintf(words.text, sizeof(words.text), "-%.30s", spell_duration(-seconds).text);
    return words;
}

struct words words_time(uint64_t time_ns)
{
    return words_seconds((double)time_ns / (double)NS_PER_S);
}

struct words words_percent(double fraction)
{
    struct words words = {"<0.1%"};

    /* A part must not pass for nothing, nor for the whole. */
    if (fraction > 0.999 && fraction < 1)
        fraction = 0.999;
    if (fraction == 0 || fabs(fraction) >= 0.0005)
        snprintf(words.text, sizeof(words.text), "%.1f%%", 100 * fraction);
    return words;
}

struct words words_change(double old, double new)
{
    struct words words = {"new"};

    if (old > 0)
        snprintf(words.text, sizeof(words.text), "%+.1f%%", 100 * (new - old) / old);
    return words;
}

/* Output is UTF-8 whatever the user's locale is. Without that locale, a character has one cell. */
static size_t wide_character_cells(const char *bytes, size_t size)
{
    static locale_t utf8;
    static bool tried;
    wchar_t character = 0;

    if (!tried)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    tried = true;
    if (!utf8)
        return 1;

    locale_t previous = uselocale(utf8);
    int cells = mbrtowc(&character, bytes, size, &(mbstate_t){0}) == size ? wcwidth(character) : 1;
    uselocale(previous);
    return cells < 0 ? 1 : (size_t)cells;
}

/* Steps over one character, and returns the cells that it takes on a terminal. */
static size_t take_character(const char **text)
{
    const char *start = (*text)++;

    while (((unsigned char)**text & 0xc0) == 0x80)
        ++*text;
    return *text - start == 1 ? 1 : wide_character_cells(start, (size_t)(*text - start));
}

size_t words_width(const char *text)
{
    size_t width = 0;

    while (*text)
        width += take_character(&text);
    return width;
}

/* Returns the end of the longest start of `text` that fits into `width`. */
static const char *skip_cells(const char *text, size_t width)
{
    for (const char *next = text; *next; text = next) {
        size_t cells = take_character(&next);

        if (cells > width)
            break;
        width -= cells;
    }
    return text;
}

/* Turns "map<int, vector<int>>::find" into "map<>::find", unless the brackets do not pair. */
static void drop_template_arguments(char *text)
{
    char *short_text = text_copy(text);
    size_t length = 0;
    int depth = 0;

    for (const char *next = text; *next && depth >= 0; next++) {
        depth -= *next == '>';
        if (depth == 0)
            short_text[length++] = *next;
        depth += *next == '<';
    }
    if (depth == 0) {
        memcpy(text, short_text, length);
        text[length] = '\0';
    }
    free(short_text);
}

/* Turns "a::b::Class::method" into "...Class::method", or as far as it must, if that fits. */
static void drop_namespaces(char *text, size_t width)
{
    for (char *rest = strstr(text, "::"); rest; rest = strstr(rest + 2, "::")) {
        if (rest > text && strlen(ELLIPSIS) + words_width(rest + 2) <= width) {
            memmove(text + strlen(ELLIPSIS), rest + 2, strlen(rest + 2) + 1);
            memset(text, '.', strlen(ELLIPSIS));
            return;
        }
    }
}

/* Frees `text` if it has to cut it. Up to `tail` cells of its end stay. */
static char *cut(char *text, size_t width, size_t tail)
{
    size_t length = words_width(text);

    if (length <= width)
        return text;

    const char *head_end = skip_cells(text, width - strlen(ELLIPSIS) - tail);
    const char *tail_start = skip_cells(text, length - tail);
    if (words_width(tail_start) > tail)
        take_character(&tail_start);

    char *shorter = text_format("%.*s" ELLIPSIS "%s", (int)(head_end - text), text, tail_start);
    free(text);
    return shorter;
}

char *words_shorten(const char *text, size_t width)
{
    char *printable = text_escape(text, TEXT_PRINTABLE);

    width = MAX(width, WIDTH_MIN);
    if (words_width(printable) > width)
        drop_template_arguments(printable);
    if (words_width(printable) > width)
        drop_namespaces(printable, width);
    return cut(printable, width, (width - strlen(ELLIPSIS)) / 2);
}

char *words_command(const char *command, size_t width)
{
    char *printable = text_escape(command, TEXT_PRINTABLE);
    size_t first = strcspn(printable, " ");

    width = MAX(width, WIDTH_MIN);
    if (words_width(printable) <= width)
        return printable;

    /* Bytes are at least as many as cells. */
    size_t room = subtract_capped(width, first + strlen(" " ELLIPSIS));
    const char *tail = strstr(printable + strlen(printable) - room, " -");
    if (!tail)
        return cut(printable, width, (width - strlen(ELLIPSIS)) / 2);

    char *shorter = text_format("%.*s " ELLIPSIS "%s", (int)first, printable, tail);
    free(printable);
    return shorter;
}

char *words_clip(const char *text, size_t width)
{
    return cut(text_escape(text, TEXT_PRINTABLE), MAX(width, WIDTH_MIN), 0);
}

static const struct table_path *caller_of(const struct table_path *path,
                                          const struct table_path *end)
{
    return path->parent && path->parent != end && !path->parent->start_up ? path->parent : NULL;
}

/* Spells the names below `end`, which may be null. */
static char *spell_path(const struct table_path *path, const struct table_path *end, size_t width)
{
    const size_t reserve = strlen(ELLIPSIS PATH_SEPARATOR);

    if (!path)
        return text_copy("");
    width = MAX(width, WIDTH_MIN + reserve);

    char *text = words_shorten(path->name, width - (caller_of(path, end) ? reserve : 0));
    for (path = caller_of(path, end); path; path = caller_of(path, end)) {
        char *name = words_shorten(path->name, width / 2);
        size_t needed = words_width(name) + strlen(PATH_SEPARATOR) + words_width(text);
        bool fits = needed + (caller_of(path, end) ? reserve : 0) <= width;
        char *longer = text_format("%s" PATH_SEPARATOR "%s", fits ? name : ELLIPSIS, text);

        free(name);
        free(text);
        text = longer;
        if (!fits)
            break;
    }
    return text;
}

char *words_path(const struct table_path *path, size_t width)
{
    return spell_path(path, NULL, width);
}

char *words_path_through(const struct table_path *path, const struct table_path *caller,
                         size_t width)
{
    const char *start = caller_of(caller, NULL) ? ELLIPSIS PATH_SEPARATOR : "";
    char *name = words_shorten(caller->name, width / 3);
    size_t room =
        subtract_capped(width, strlen(start) + words_width(name) + strlen(PATH_SEPARATOR));
    char *rest = spell_path(path, caller, room);
    char *text = text_format("%s%s" PATH_SEPARATOR "%s", start, name, rest);

    free(name);
    free(rest);
    if (words_width(text) <= width)
        return text;
    free(text);
    return words_path(path, width);
}
