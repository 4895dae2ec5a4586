/* The findings about the scheduler: intruders, shared cores and frequent migration. */
#include <string.h>

#include "cli/profile/numbers.h"
#include "cli/render/words.h"
#include "cli/views/judge.h"
#include "cli/views/rank_text.h"

/* The least share of a thread's time that is worth a finding. */
#define INTRUDER_SHARE_MIN 0.05
#define SHARING_SHARE_MIN 0.1
/* A thief with less of the stolen time than this is named as one among others. */
#define SOLE_THIEF_SHARE_MIN 0.8
/* A thread that lives for less of the run, or runs for less of its life, holds nobody up. */
#define LIFE_SHARE_MIN 0.25
#define MIGRATIONS_MIN 20
#define MIGRATIONS_PER_S_MIN 20
/* A node with less than this many idle CPUs, on average, is full. */
#define IDLE_CPUS_MIN 0.5

/* The threads that suffer from one thing. */
struct victims {
    uint32_t worst; /* Or PROFILE_NONE. */
    uint64_t worst_score;
    rank_list ranks;
    size_t rank_count;
};

typedef uint64_t suffering(const struct hindrance *thread);

static uint64_t stolen_ns(const struct hindrance *thread, const struct theft *theft,
                          double share_min)
{
    return theft->time_ns >= FINDING_COST_MIN_NS &&
                   (double)theft->time_ns >= share_min * (double)thread->known_ns
               ? theft->time_ns
               : 0;
}

static uint64_t from_intruders(const struct hindrance *thread)
{
    return stolen_ns(thread, &thread->by_others, INTRUDER_SHARE_MIN);
}

static uint64_t from_sharing(const struct hindrance *thread)
{
    return stolen_ns(thread, &thread->by_job, SHARING_SHARE_MIN);
}

static double migrations_per_s(const struct hindrance *thread)
{
    return (double)thread->migrations * NS_PER_S / (double)MAX(thread->known_ns, 1);
}

static uint64_t from_migration(const struct hindrance *thread)
{
    return thread->migrations >= MIGRATIONS_MIN &&
                   migrations_per_s(thread) >= MIGRATIONS_PER_S_MIN &&
                   (double)thread->running_ns >= LIFE_SHARE_MIN * (double)thread->known_ns
               ? thread->migrations
               : 0;
}

static struct victims find_victims(const struct profile *profile, const struct hindrance *threads,
                                   suffering *score_of)
{
    struct victims victims = {.worst = PROFILE_NONE};
    number_list ranks = {0};

    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        const struct process *process = profile_process_of(profile, i);
        uint64_t score = score_of(&threads[i]);

        if (!score || profile_is_launcher(profile, process) || thread->number < 0 ||
            (double)span_length_ns(thread->life) < LIFE_SHARE_MIN * (double)profile->wall_ns)
            continue;
        array_append(&ranks, process->rank);
        victims.worst = score > victims.worst_score ? i : victims.worst;
        victims.worst_score = MAX(victims.worst_score, score);
    }
    array_sort(&ranks, numbers_compare);
    array_for_each(rank, &ranks) {
        victims.rank_count += *rank >= 0 && (rank == ranks.items || *rank != rank[-1]);
        rank_text_add(&victims.ranks, *rank);
    }
    array_finish(&ranks);
    return victims;
}

/* "rank 3", or a program's name. Allocated, like the next four. */
static char *spell_process(const struct process *process)
{
    if (process->rank >= 0)
        return text_format("rank %d", process->rank);

    char *program = process_program(process);
    char *short_name = words_shorten(program, FINDING_NAME_WIDTH);
    char *text = text_format("'%s'", short_name);
    free(short_name);
    free(program);
    return text;
}

static char *spell_cpu(const struct profile *profile, const struct hindrance *threads,
                       uint32_t thread)
{
    const struct process *process = profile_process_of(profile, thread);
    const char *host = profile->hosts.items[profile->files.items[process->file].host];
    char *cpu = threads[thread].cpu_count == 1 ? text_format("CPU %u", threads[thread].cpu)
                                               : text_copy("a CPU");
    char *text = profile->hosts.count > 1 ? text_format("%s of %s", cpu, host) : text_copy(cpu);

    free(cpu);
    return text;
}

static char *spell_region(const struct profile *profile, const struct theft *theft)
{
    if (!theft->outside_mpi_ns || !theft->path ||
        profile->paths.nodes.items[theft->path].name == NAME_UNKNOWN)
        return text_copy("");

    char *name = words_shorten(profile_path_name(profile, theft->path)->text, FINDING_NAME_WIDTH);
    char *text = text_format(", most of all in %s", name);
    free(name);
    return text;
}

/* " It affects ranks 0-3.", if there are several. */
static char *spell_others(const struct victims *victims)
{
    if (victims->rank_count < 2)
        return text_copy("");

    char *ranks = rank_text_spell(&victims->ranks);
    char *text = strlen(ranks) <= FINDING_NAME_WIDTH / 2
                     ? text_format(" It affects ranks %s.", ranks)
                     : text_format(" It affects %s ranks.", words_count(victims->rank_count).text);
    free(ranks);
    return text;
}

/* "Rank 1 waited 1.2 s (48% of its time) for CPU 1, most of all in solve". */
static char *spell_wait(const struct profile *profile, const struct hindrance *threads,
                        uint32_t thread, const struct theft *theft)
{
    char *who = spell_process(profile_process_of(profile, thread));
    char *cpu = spell_cpu(profile, threads, thread);
    char *region = spell_region(profile, theft);
    char *text = text_format(
        "%s waited %s (%s of its time) for %s%s", who, words_time(theft->time_ns).text,
        words_percent((double)theft->time_ns / (double)threads[thread].known_ns).text, cpu, region);

    text[0] = (char)(text[0] == 'r' ? 'R' : text[0]);
    free(who);
    free(cpu);
    free(region);
    return text;
}

static char *spell_intruder(const struct thief *thief, const char **advice)
{
    if (thief->kind == PERFD__V1__THIEF__KIND__PERFD) {
        *advice = "Leave a core free for it, or record less.";
        return text_copy("perfd's daemon");
    }
    if (!*thief->command) {
        *advice = "Only root's perfd can name it; `ps -eo psr,pcpu,pid,user,comm` shows it while "
                  "it runs. A CPU quota looks the same.";
        return text_copy("something outside the job");
    }
    *advice = thief->kind == PERFD__V1__THIEF__KIND__KERNEL
                  ? "Bind the job to other cores, or show this to the node's administrator."
                  : "End it, or bind it or the job to other cores.";

    char *name = text_escape(thief->command, TEXT_PRINTABLE);
    char *text =
        thief->pid ? text_format("'%s' (pid %u)", name, thief->pid) : text_format("'%s'", name);
    free(name);
    return text;
}

static void tell_of_intruder(const struct profile *profile, const struct hindrance *threads,
                             const struct victims *victims, struct finding *finding)
{
    const struct theft *theft = &threads[victims->worst].by_others;
    const char *advice;
    char *wait = spell_wait(profile, threads, victims->worst, theft);
    char *thief = spell_intruder(&profile->thieves.items[theft->thief], &advice);
    char *others = spell_others(victims);
    char *text =
        (double)theft->thief_ns >= SOLE_THIEF_SHARE_MIN * (double)theft->time_ns
            ? text_format("%s, while %s had it.%s %s", wait, thief, others, advice)
            : text_format("%s, while several others had it; the largest share, %s, went to %s.%s "
                          "Find out what else runs on the node, or bind the job to other cores.",
                          wait, words_time(theft->thief_ns).text, thief, others);

    *finding = (struct finding){"intruder", text, theft->outside_mpi_ns, finding->rank, "noise"};
    free(wait);
    free(thief);
    free(others);
}

static char *advise_sharing(const struct file *file, bool among_threads)
{
    const Perfd__V1__Node *node = &file->node;
    double idle_cpus =
        (double)node->idle_ns /
        (double)MAX(subtract_capped(node->now_ns, node->attached_ns ?: node->start_ns), 1);

    if (idle_cpus < IDLE_CPUS_MIN)
        return text_format("%sRun fewer %s on each node.",
                           node->cpu_count ? "No CPU of the node was idle. " : "",
                           among_threads ? "threads" : "processes");
    return text_format("Meanwhile %.1f of the node's %u CPUs were idle. %s", idle_cpus,
                       node->cpu_count,
                       among_threads ? "Give the process a core for each thread (mpirun --map-by "
                                       "slot:PE=N, srun -c N), and check OMP_PLACES."
                                     : "Bind each to a core of its own (mpirun --bind-to core, "
                                       "srun --cpu-bind=cores).");
}

static void tell_of_sharing(const struct profile *profile, const struct hindrance *threads,
                            const struct victims *victims, struct finding *finding)
{
    const struct theft *theft = &threads[victims->worst].by_job;
    const struct process *process = profile_process_of(profile, victims->worst);
    uint32_t rival = profile->thieves.items[theft->thief].process;
    bool among_threads = rival == profile->threads.items[victims->worst].process;
    char *wait = spell_wait(profile, threads, victims->worst, theft);
    char *whom = among_threads           ? text_copy("its other threads")
                 : rival == PROFILE_NONE ? text_copy("other processes of the job")
                                         : spell_process(&profile->processes.items[rival]);
    char *others = spell_others(victims);
    char *advice = advise_sharing(&profile->files.items[process->file], among_threads);

    *finding = (struct finding){
        "shared_core",
        text_format("%s, since it shares one with %s.%s %s", wait, whom, others, advice),
        theft->time_ns, finding->rank, "sched"};
    free(wait);
    free(whom);
    free(others);
    free(advice);
}

static void tell_of_migration(const struct profile *profile, const struct hindrance *threads,
                              const struct victims *victims, struct finding *finding)
{
    const struct hindrance *worst = &threads[victims->worst];
    char *who = spell_process(profile_process_of(profile, victims->worst));
    char *others = spell_others(victims);

    *finding = (struct finding){
        "migration",
        text_format("A thread of %s moved between CPUs %s times (%.0f a second), and left its "
                    "cache behind each time.%s Bind ranks and threads (mpirun --bind-to core, "
                    "OMP_PROC_BIND=true).",
                    who, words_count(worst->migrations).text, migrations_per_s(worst), others),
        0, finding->rank, "sched"};
    free(who);
    free(others);
}

void judge_scheduling(const struct profile *profile, const struct hindrance *threads,
                      finding_list *findings)
{
    static const struct {
        suffering *score_of;
        __typeof__(tell_of_intruder) *tell;
    } checks[] = {
        {from_intruders, tell_of_intruder},
        {from_sharing, tell_of_sharing},
        {from_migration, tell_of_migration},
    };

    for (size_t i = 0; i < LENGTH(checks); i++) {
        struct victims victims = find_victims(profile, threads, checks[i].score_of);

        if (victims.worst != PROFILE_NONE) {
            struct finding *finding = array_push(findings);

            finding->rank = profile_process_of(profile, victims.worst)->rank;
            checks[i].tell(profile, threads, &victims, finding);
        }
        array_finish(&victims.ranks);
    }
}
