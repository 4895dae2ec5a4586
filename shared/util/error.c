/* The one way to report errors. */
#include "shared/util/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "shared/util/text.h"

int error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
    return -code;
}

void log_line(const char *format, ...)
{
    char text[2048];
    char escaped[TEXT_ESCAPED_SIZE(sizeof(text))];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_escape_into(escaped, text, TEXT_PRINTABLE);
    fprintf(stderr, "perfd: %s\n", escaped);
}
