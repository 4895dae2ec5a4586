/* perfd list: what can be asked for. */
#include <stdlib.h>
#include <string.h>

#include "cli/launch/counters.h"
#include "cli/verbs/verbs.h"
#include "cli/views/view.h"

struct counter_listing {
    const struct papi_module *module;
    const char *word; /* Or null. */
    size_t shown;
    size_t lacking;
};

static int list_views(void)
{
    for (const struct view *const *view = views; *view; view++)
        printf("%-10s %s\n", (*view)->name, (*view)->description);
    return EXIT_SUCCESS;
}

static void list_counter(void *context, const struct counter_entry *entry)
{
    struct counter_listing *listing = context;
    const char *description = entry->description ? entry->description : "";
    struct counter_definition counter;

    if (listing->word && !strcasestr(entry->name, listing->word) &&
        !strcasestr(description, listing->word))
        return;
    /* An event that needs a mask is listed with each of them. */
    if (!listing->module->define(entry->name, &counter))
        return;
    if (counter.method == COUNTER_LACKING && !listing->word) {
        listing->lacking++;
        return;
    }
    listing->shown++;
    if (counter.method == COUNTER_LACKING)
        printf("%-40s not here: %s\n", entry->name, counter.reason);
    else
        printf("%-40s %s\n", entry->name, description);
}

static int list_counters(const char *word)
{
    struct error error;
    struct counter_listing listing = {counters_load_module(&error), .word = word};

    if (!listing.module) {
        log_line("%s", error.text);
        return EXIT_FAILURE;
    }
    listing.module->list(list_counter, &listing);
    fflush(stdout);
    if (listing.lacking)
        log_line("%zu more cannot be counted here; `perfd list counters WORD` says why",
                 listing.lacking);
    if (word && !listing.shown) {
        log_line("no counter has '%s' in its name or description; see `perfd list counters`", word);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int verb_list(int argc, char **argv)
{
    if (argc > 1 && (strcmp(argv[argc - 1], "--help") == 0 || strcmp(argv[argc - 1], "-h") == 0)) {
        puts("Usage: perfd list views\n"
             "       perfd list counters [WORD]\n\n"
             "Lists the views of `perfd report --view`, or what `perfd-run --counters` can count\n"
             "here. With WORD, it lists the counters that mention it, and why some cannot be had.");
        return EXIT_SUCCESS;
    }
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "counters") == 0)
        return list_counters(argc == 3 ? argv[2] : NULL);
    if (argc != 2) {
        log_line("list takes one word, which says what to list; try `perfd list views` or "
                 "`perfd list counters`");
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "views") == 0)
        return list_views();

    struct text_nearest nearest = {.wrong = argv[1]};
    text_nearest_consider(&nearest, "views");
    text_nearest_consider(&nearest, "counters");
    log_line("cannot list '%s'; did you mean %s?", argv[1],
             nearest.best ? nearest.best : "views or counters");
    return EXIT_USAGE;
}
