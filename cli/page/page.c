/* Fills the page's template with the report's data. */
#include "cli/page/page.h"

#include <string.h>

#include "cli/page/encoding.h"
#include "cli/page/template.h"

/* Returns what follows the marker. */
static const char *copy_up_to(const char *text, const char *marker, FILE *stream)
{
    const char *found = strstr(text, marker);

    fwrite(text, 1, (size_t)(found - text), stream);
    return found + strlen(marker);
}

void page_write(const struct page_contents *contents, FILE *stream)
{
    const char *rest = copy_up_to(page_template, "@REPORT@", stream);

    page_encode(contents, stream);
    rest = copy_up_to(rest, "@TIMELINE@", stream);
    fputs(contents->timeline ?: "null", stream);
    fputs(rest, stream);
}
