/* perfd list: what can be asked for. */
#include <stdlib.h>
#include <string.h>

#include "cli/launch/counters.h"
#include "cli/verbs/verbs.h"
#include "cli/views/view.h"
#include "daemon/sources/gpu_counters/catalog.h"

struct counter_listing {
    const struct papi_module *module;
    const char *word; /* Or null. */
    size_t shown;
    size_t lacking;
};

struct gpu_listing {
    struct gpu_metric_listing request;
    char chip[32]; /* Of the last heading. */
    size_t shown;
    size_t lacking;
};

static int list_views(void)
{
    for (const struct view *const *view = views; *view; view++)
        printf("%-14s %s\n", (*view)->name, (*view)->description);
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

static void list_gpu_counter(void *context, const struct gpu_metric_entry *entry)
{
    struct gpu_listing *listing = context;

    if (entry->passes > 1 && !listing->request.word) {
        listing->lacking++;
        return;
    }
    if (strcmp(listing->chip, entry->chip) != 0)
        printf("%s:\n", entry->chip);
    snprintf(listing->chip, sizeof(listing->chip), "%s", entry->chip);
    listing->shown++;
    if (entry->passes > 1)
        printf("%-64s cannot be sampled: it needs %zu passes\n", entry->name, entry->passes);
    else if (*entry->unit)
        printf("%-64s %s (%s)\n", entry->name, entry->description, entry->unit);
    else
        printf("%-64s %s\n", entry->name, entry->description);
}

static int list_gpu_counters(char **words)
{
    struct gpu_listing listing = {.request = {.take = list_gpu_counter, .context = &listing}};
    struct gpu_metric_listing *request = &listing.request;
    struct error error;

    for (; *words; words++) {
        if (strcmp(*words, "--chip") == 0 && words[1]) {
            request->chip = *++words;
        } else if (text_after(*words, "--chip=")) {
            request->chip = text_after(*words, "--chip=");
        } else if (**words != '-' && !request->word) {
            request->word = *words;
        } else {
            log_line("cannot use '%s'; try `perfd list gpu-counters [--chip CHIP] [WORD]`", *words);
            return EXIT_USAGE;
        }
    }

    int result = gpu_catalog_list(request, &error);
    fflush(stdout);
    if (result < 0)
        log_line("%s", error.text);
    else if (!listing.shown)
        log_line("no GPU counter has '%s' in its name or description; try a shorter word, or none",
                 request->word ? request->word : "");
    else if (listing.lacking)
        log_line("%zu more need several passes, and cannot be sampled. A name without its ending, "
                 "given as WORD, lists its other endings.",
                 listing.lacking);
    return result == 0 && listing.shown ? EXIT_SUCCESS : EXIT_FAILURE;
}

int verb_list(int argc, char **argv)
{
    if (argc > 1 && options_word_is_help(argv[argc - 1])) {
        puts("Usage: perfd list views\n"
             "       perfd list counters [WORD]\n"
             "       perfd list gpu-counters [--chip CHIP] [WORD]\n\n"
             "Lists the views of `perfd report --view`, or what `perfd-run --counters` can count\n"
             "here. With WORD, it lists the counters that mention it, and why some cannot be had.\n"
             "gpu-counters does so for --gpu-counters. With a chip, such as GH100, it needs no "
             "GPU.");
        return EXIT_SUCCESS;
    }
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "counters") == 0)
        return list_counters(argc == 3 ? argv[2] : NULL);
    if (argc >= 2 && strcmp(argv[1], "gpu-counters") == 0)
        return list_gpu_counters(argv + 2);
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
    text_nearest_consider(&nearest, "gpu-counters");
    log_line("cannot list '%s'; did you mean %s?", argv[1],
             nearest.best ? nearest.best : "views, counters or gpu-counters");
    return EXIT_USAGE;
}
