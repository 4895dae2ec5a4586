/* Loads a recording that has just ended, for its brief view. */
#include "cli/verbs/brief.h"

#include "cli/views/view.h"

int brief_tell(const char *recording, const char *remedy, struct error *error)
{
    struct profile *profile = NULL;
    int result = profile_load(recording, &profile, error);

    if (result < 0)
        return result;
    brief_print(profile, recording, remedy, stderr);
    profile_destroy(profile);
    return 0;
}

/* The collector's folder is often on a file system that this node has too. */
void brief_tell_delivery(const struct net_options *net, const struct delivery *delivery,
                         const char *remedy)
{
    struct error ignored;
    bool is_shown = *delivery->folder && brief_tell(delivery->folder, remedy, &ignored) == 0;

    if (!delivery->has_arrived)
        return;
    if (is_shown || !*delivery->folder)
        log_line("Sent to %s.", net->url);
    else
        log_line("Sent to %s. There, read it with: perfd report %s", net->url, delivery->folder);
}
