/* Any bytes as the output of nm give functions with names, or an error that says where. */
#include <assert.h>
#include <string.h>

#include "daemon/symbols/fortran.h"
#include "daemon/symbols/listing.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(memory_new(size + 1, 1), data, size);
    struct listing listing = {0};
    struct error error = {""};

    if (listing_parse(&listing, "fuzz.nm", text, size, &error) == 0)
        assert(listing.functions.count > 0);
    else
        assert(text_after(error.text, "fuzz.nm"));
    array_for_each(function, &listing.functions) {
        assert(function->name < listing.texts.count && function->file < listing.texts.count);
        assert(function->address && listing.texts.items[function->name]);
        free(fortran_demangle(listing.texts.items + function->name));
    }
    listing_finish(&listing);
    free(text);
    return 0;
}
