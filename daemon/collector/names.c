/* What a name may be. */
#include "daemon/collector/names.h"

#include <string.h>

#include "shared/store/frame.h"
#include "shared/util/text.h"

/* With a number and a suffix, it still fits a file's name. */
#define STEM_MAX 200

static char *make_plain(const char *text, size_t length)
{
    char *plain = length ? text_format("%.*s", (int)MIN(length, STEM_MAX), text) : text_copy("_");

    for (char *letter = plain; *letter; letter++) {
        if (*letter == '/' || (unsigned char)*letter < ' ' || *letter == '\x7f' ||
            (letter == plain && (*letter == '.' || *letter == '-')))
            *letter = '_';
    }
    return plain;
}

char *names_of_host(const char *host)
{
    return make_plain(host, strlen(host));
}

char *names_of_recording(const char *folder_name)
{
    bool has_suffix = text_ends_with(folder_name, STORE_FOLDER_SUFFIX);
    char *stem = make_plain(folder_name,
                            strlen(folder_name) - (has_suffix ? strlen(STORE_FOLDER_SUFFIX) : 0));
    char *name = text_format("%s" STORE_FOLDER_SUFFIX, stem);

    free(stem);
    return name;
}

bool names_is_recording(const char *name)
{
    char *allowed = names_of_recording(name);
    bool is_same = strcmp(name, allowed) == 0;

    free(allowed);
    return is_same;
}
