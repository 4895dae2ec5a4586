/* perfd list: what can be asked for. */
#include <stdlib.h>
#include <string.h>

#include "cli/verbs/verbs.h"
#include "cli/views/view.h"

int verb_list(int argc, char **argv)
{
    if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        puts("Usage: perfd list views\n\nLists the views of `perfd report --view`.");
        return EXIT_SUCCESS;
    }
    if (argc != 2) {
        log_line("list takes one word, which says what to list; try `perfd list views`");
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "views") != 0) {
        log_line("cannot list '%s'; did you mean views?", argv[1]);
        return EXIT_USAGE;
    }
    for (const struct view *const *view = views; *view; view++)
        printf("%-10s %s\n", (*view)->name, (*view)->description);
    return EXIT_SUCCESS;
}
