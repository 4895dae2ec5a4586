/* Spells JSON with no "<", without which no text can end the element that holds it. */
#include "cli/page/script.h"

#include <stdio.h>

#include "shared/util/memory.h"

/* In JSON that character is always within a string. */
static int write_escaped(const char *text, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc_unlocked(text[i], stream);
    }
    return 0;
}

char *script_spell(json_t *value, size_t flags)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    json_dump_callback(value, write_escaped, stream, flags | JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(value);
    fclose(stream);
    return memory_check(text);
}
