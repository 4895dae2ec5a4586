/* Fills a chart, and coarsens it until it fits. */
#include "cli/page/timeline.h"

#include <string.h>

#include "cli/page/timeline/describe.h"
#include "cli/page/timeline/fill.h"

#define SIZE_MAX_BYTES 5400000
/* Outlines get this many times the room of the processes in detail. */
#define OUTLINE_WEIGHT 2

static size_t count_slices(const struct chart *chart)
{
    return chart->detail.slice_count + chart->outline.slice_count;
}

/* Goes on until there are clearly fewer slices. Returns false if it cannot. */
static bool coarsen(struct chart *chart)
{
    size_t count = count_slices(chart);

    while (count_slices(chart) >= count - count / 16) {
        bool outline_first =
            chart->outline.slice_count > OUTLINE_WEIGHT * chart->detail.slice_count;

        if (!pool_coarsen(outline_first ? &chart->outline : &chart->detail) &&
            !pool_coarsen(outline_first ? &chart->detail : &chart->outline))
            return false;
    }
    return true;
}

char *page_timeline_make(struct chart *chart)
{
    chart_fill(chart);

    char *text = chart_describe(chart);
    for (bool can_shrink = true; can_shrink && strlen(text) > SIZE_MAX_BYTES;) {
        can_shrink = coarsen(chart);
        free(text);
        text = chart_describe(chart);
    }
    return text;
}
