/*
 * Parses both of nm's formats, with or without the file of -A and the place of -l:
 *
 *     [FILE:]ADDRESS [SIZE] TYPE NAME[\tSOURCE:LINE]
 *     [FILE: ]NAME TYPE ADDRESS [SIZE][\tSOURCE:LINE]
 */
#include "daemon/symbols/listing.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "daemon/symbols/declaration.h"
#include "shared/util/number.h"
#include "shared/util/text.h"

#define BLANKS " \t"
#define DIGITS_MAX 16
#define QUOTED_MAX 60

struct entry {
    uint64_t address;
    uint64_t size;
    char type;
    char *name;
};

struct parser {
    struct listing *listing;
    const char *binary; /* The file that the listing says it is of, or null. */
    uint32_t last_file;
};

void listing_finish(struct listing *listing)
{
    array_finish(&listing->functions);
    array_finish(&listing->texts);
}

static char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

static char *skip_word(char *text)
{
    return skip_blanks(text + strcspn(text, BLANKS));
}

/* Returns where the text before `end` ends, without its last blanks. */
static char *back_over_blanks(const char *text, char *end)
{
    while (end > text && isblank((unsigned char)end[-1]))
        end--;
    return end;
}

static char *previous_word(const char *text, char *word)
{
    word = back_over_blanks(text, word);
    while (word > text && !isblank((unsigned char)word[-1]))
        word--;
    return word;
}

static bool read_number(const char *word, uint64_t *number)
{
    const char *digits = text_after(word, "0x") ?: word;
    size_t count = strspn(digits, "0123456789abcdefABCDEF");

    if (!count || count > DIGITS_MAX || count != strcspn(digits, BLANKS))
        return false;
    *number = strtoull(digits, NULL, 16);
    return true;
}

static bool is_type(const char *word)
{
    return strcspn(word, BLANKS) == 1 && (isalpha((unsigned char)*word) || strchr("?-", *word));
}

/* An undefined symbol has no address. */
static bool is_undefined(const char *word)
{
    return is_type(word) && strchr("Uvw", *word);
}

static bool parse_address_first(char *line, struct entry *entry)
{
    char *word = skip_word(line);

    *entry = (struct entry){0};
    /* In the other format, a name such as "add" stands here. */
    if (!(isdigit((unsigned char)*line) || strcspn(line, BLANKS) == DIGITS_MAX) ||
        !read_number(line, &entry->address))
        return false;
    if (!is_type(word) && read_number(word, &entry->size))
        word = skip_word(word);
    entry->type = *word;
    entry->name = skip_word(word);
    return is_type(word);
}

/* A demangled name may have blanks, so this reads from the end. */
static bool parse_name_first(char *line, size_t number_count, struct entry *entry)
{
    char *word = line + strlen(line);

    *entry = (struct entry){.name = line};
    for (; number_count > 0; number_count--) {
        word = previous_word(line, word);
        if (!read_number(word, number_count == 2 ? &entry->size : &entry->address))
            return false;
    }
    word = previous_word(line, word);
    if (word == line || isdigit((unsigned char)*line) || !is_type(word) ||
        (!*skip_word(word) && !is_undefined(word)))
        return false;
    entry->type = *word;
    *back_over_blanks(line, word) = '\0';
    return true;
}

static bool parse_entry(char *line, struct entry *entry)
{
    if (parse_address_first(line, entry) || parse_name_first(line, 2, entry) ||
        parse_name_first(line, 1, entry) || parse_name_first(line, 0, entry))
        return true;
    *entry = (struct entry){.type = 'U', .name = line};
    return is_undefined(line) && *skip_word(line);
}

/* Returns the source file that it has cut off the line, or the empty text. */
static const char *cut_source(char *line)
{
    char *tab = strrchr(line, '\t');
    char *colon = tab ? strrchr(tab, ':') : NULL;

    if (!colon || !(isdigit((unsigned char)colon[1]) || colon[1] == '?'))
        return "";
    *colon = *back_over_blanks(line, tab) = '\0';
    return text_after(tab + 1, "??") ? "" : tab + 1;
}

/* Returns the colon behind the file's name that -A puts before a line, or null. */
static char *find_binary(char *line)
{
    char *colon = line + strcspn(line, ":<[{");
    struct entry ignored;

    return *colon == ':' && colon[1] != ':' && !parse_address_first(line, &ignored) ? colon : NULL;
}

static uint32_t keep_text(struct listing *listing, const char *text)
{
    size_t offset = listing->texts.count;

    array_resize(&listing->texts, offset + strlen(text) + 1);
    memcpy(listing->texts.items + offset, text, strlen(text));
    return (uint32_t)offset;
}

static void add_function(struct parser *parser, const struct entry *entry, const char *file)
{
    struct listing *listing = parser->listing;

    /* Labels, Arm's marks of code and data, and the stubs that --synthetic adds. */
    if (!strchr("TtWi", entry->type) || !entry->address || entry->size > UINT32_MAX ||
        strchr(".$", *entry->name) || text_ends_with(entry->name, "@plt"))
        return;
    entry->name[strcspn(entry->name, "@")] = '\0';
    declaration_trim(entry->name);
    if (!*entry->name)
        return;
    if (!listing->texts.count || strcmp(file, listing->texts.items + parser->last_file) != 0)
        parser->last_file = keep_text(listing, file);
    array_append(&listing->functions,
                 ((struct listed_function){entry->address, (uint32_t)entry->size,
                                           keep_text(listing, entry->name), parser->last_file,
                                           entry->type == 't'}));
}

static int parse_line(struct parser *parser, char *line, struct error *error)
{
    *back_over_blanks(line, line + strlen(line)) = '\0';
    line = skip_blanks(line);
    if (!*line || *line == '#')
        return 0;

    const char *source = cut_source(line);
    char *colon = find_binary(line);
    char *rest = colon ? skip_blanks(colon + 1) : line;
    struct entry entry = {0};
    if (*rest && !parse_entry(rest, &entry))
        return error_set(error, EINVAL,
                         "'%.*s' is not a line of nm, such as '0000000000401136 T main'; make the "
                         "listing with `nm -S`",
                         QUOTED_MAX, line);
    if (colon) {
        *colon = '\0';
        if (parser->binary && strcmp(parser->binary, line) != 0)
            return error_set(error, EINVAL,
                             "this is of %.*s, and the lines before of %.*s; list one binary alone",
                             QUOTED_MAX, line, QUOTED_MAX, parser->binary);
        parser->binary = line;
    }
    if (entry.name)
        add_function(parser, &entry, source);
    return 0;
}

static int compare_functions(const void *left, const void *right)
{
    const struct listed_function *a = left;
    const struct listed_function *b = right;

    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

int listing_parse(struct listing *listing, const char *path, char *text, size_t size,
                  struct error *error)
{
    struct parser parser = {.listing = listing};
    struct error cause;

    if (size > LISTING_SIZE_MAX)
        return error_set(error, EFBIG, "%s is too large for a listing (over %d MiB)", path,
                         (int)(LISTING_SIZE_MAX / MIB));
    if (memchr(text, '\0', size))
        return error_set(error, EINVAL,
                         "%s is neither ELF nor text; if it is compressed or UTF-16, save it as "
                         "plain UTF-8",
                         path);
    for (size_t number = 1; *text; number++) {
        if (parse_line(&parser, text_cut_line(&text), &cause) < 0)
            return error_set(error, EINVAL, "%s:%zu: %s", path, number, cause.text);
    }
    if (!listing->functions.count)
        return error_set(error, EINVAL,
                         "%s lists no function; run nm on the binary before it is stripped", path);
    array_sort(&listing->functions, compare_functions);
    return 0;
}
