/* Redraws one line of a terminal. */
#include "cli/render/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "shared/segment/clock.h"
#include "shared/util/macros.h"

#define REDRAW_NS (100 * NS_PER_MS)
#define BAR "####################"

void progress_update(struct progress *progress, double done)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns < progress->next_ns)
        return;
    if (progress->next_ns && isatty(STDERR_FILENO)) {
        int width = sizeof(BAR) - 1;

        fprintf(stderr, "\r%s [%-*.*s] %3.0f%%", progress->task, width, (int)(done * width), BAR,
                done * 100);
        progress->is_shown = true;
    }
    progress->next_ns = now_ns + REDRAW_NS;
}

void progress_finish(struct progress *progress)
{
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
    *progress = (struct progress){.task = progress->task};
}
