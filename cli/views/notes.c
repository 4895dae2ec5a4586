/* Adds a sentence to a list. */
#include "cli/views/notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "shared/util/memory.h"

void notes_add(text_list *notes, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    array_append(notes, memory_check(length < 0 ? NULL : text));
}
