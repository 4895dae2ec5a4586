/* samples/small_recording.txtpb, and a check of what any view of any recording must satisfy. */
#pragma once

#include <assert.h>
#include <jansson.h>
#include <string.h>

#include "cli/views/view.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"

/* Returns the packed message, allocated. */
static inline uint8_t *small_recording_read(size_t *size)
{
    char *message = file_read(SMALL_RECORDING, FRAME_MESSAGE_MAX, size);

    assert(message);
    return (uint8_t *)message;
}

/* Every line is UTF-8 with no control character, and JSON parses. */
static inline void check_rendering(const struct document *document, const struct format *format,
                                   size_t width)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    format->render(document, &(struct screen){.width = width, .rows = 10}, stream);
    fclose(stream);
    assert(size > 0 && strlen(text) == size && text[size - 1] == '\n');
    if (format == &json_output) {
        json_t *parsed = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

        assert(json_is_object(parsed));
        json_decref(parsed);
    }
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *printable = text_escape(line, TEXT_PRINTABLE);

        assert(strcmp(printable, line) == 0);
        free(printable);
    }
    free(text);
}
