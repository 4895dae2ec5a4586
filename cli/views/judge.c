/* Gathers the findings of every kind, and keeps the costliest. */
#include "cli/views/judge.h"

#include <string.h>

#include "cli/views/standstill_text.h"
#include "shared/util/text.h"

#define FINDINGS_MAX 5

/* The agent's note has the library's name and the remedy. */
static void judge_library(const struct profile *profile, finding_list *findings)
{
    array_for_each(file, &profile->files) {
        array_for_each(note, &file->notes) {
            if (strcmp(note->source, "mpi") == 0 && text_after(note->text, "MPI calls into ")) {
                *array_push(findings) = (struct finding){
                    "unknown_mpi", text_format("%s.", note->text), 0, -1, "sources"};
                return;
            }
        }
    }
}

static void judge_standstill(const struct profile *profile, finding_list *findings)
{
    struct standstill_story story = standstill_tell(profile, &profile->positions);
    const char *view = "stacks";

    if (!story.is_deadlock) {
        free(story.text);
        story = standstill_tell(profile, &profile->hang_positions);
        view = "hang";
    }
    if (story.text)
        *array_push(findings) = (struct finding){story.is_deadlock ? "deadlock" : "hang",
                                                 story.text, story.waited_ns, story.rank, view};
}

static int compare_costs(const void *left, const void *right)
{
    const struct finding *one = left;
    const struct finding *other = right;

    return one->cost_ns != other->cost_ns ? COMPARE(other->cost_ns, one->cost_ns)
                                          : COMPARE(one->rank, other->rank);
}

void judge_job(const struct profile *profile, const struct analysis *analysis,
               finding_list *findings)
{
    struct hindrance *threads = hindrance_measure(profile);

    judge_mpi(profile, analysis, threads, findings);
    judge_scheduling(profile, threads, findings);
    free(threads);
    judge_gpus(profile, findings);
    judge_io(profile, findings);
    judge_threads(profile, findings);
    judge_standstill(profile, findings);
    array_sort(findings, compare_costs);
    while (findings->count > FINDINGS_MAX)
        free(findings->items[--findings->count].text);
    judge_library(profile, findings);
}

void findings_finish(finding_list *findings)
{
    array_for_each(finding, findings)
        free(finding->text);
    array_finish(findings);
}
