/* What a token may be, and reading one from a file. */
#include "daemon/net/token.h"

#include <errno.h>
#include <string.h>

#include "daemon/net/options.h"
#include "shared/util/file.h"
#include "shared/util/text.h"

#define BLANKS " \t\r\n"

int token_check(const char *token, struct error *error)
{
    bool is_plain = *token && strlen(token) <= NET_TOKEN_MAX;

    for (const char *letter = token; *letter; letter++)
        is_plain &= *letter > ' ' && *letter <= '~' && *letter != '"';
    if (!is_plain)
        return error_set(error, EINVAL,
                         "a token is one word of up to %d ASCII characters, with no double quote",
                         NET_TOKEN_MAX);
    return 0;
}

int token_read(const char *path, char **token, struct error *error)
{
    size_t size = 0;
    char *text = file_read(path, 4 * NET_TOKEN_MAX, &size);
    struct error cause;

    if (!text)
        return error_set(error, EINVAL, "cannot read the token in '%s': %s", path, strerror(errno));

    bool is_binary = strlen(text) < size;
    while (size > 0 && strchr(BLANKS, text[size - 1]))
        text[--size] = '\0';

    const char *start = text_after(text, TEXT_BYTE_ORDER_MARK) ?: text;
    start += strspn(start, BLANKS);

    int result = token_check(is_binary ? "" : start, &cause);
    if (result < 0)
        error_set(error, EINVAL, "'%s' holds no token: %s", path, cause.text);
    else
        *token = text_copy(start);
    free(text);
    return result;
}
