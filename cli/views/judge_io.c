/* The finding about files: many tiny reads or writes. */
#include <string.h>

#include "cli/analysis/places.h"
#include "cli/render/words.h"
#include "cli/views/judge.h"
#include "shared/util/memory.h"

/* One process's tiny transfers are worth a finding from this many, and this share of its life. */
#define TRANSFERS_MIN 1000
#define SHARE_MIN 0.02
/* From this many they need not take FINDING_COST_MIN_NS, as they would on a cluster's storage. */
#define TRANSFERS_SURE 10000
#define FILE_WIDTH 80

/* The tiny transfers of one process, on one file, in one direction. */
struct habit {
    const struct io *largest; /* The place that has most of them. */
    uint64_t transfers;
    uint64_t bytes;
    uint64_t time_ns;
};

typedef ARRAY(struct habit) habit_list;

static uint32_t process_of(const struct profile *profile, const struct io *io)
{
    return profile->threads.items[io->origin.thread].process;
}

static const char *call_of(const struct profile *profile, const struct io *io)
{
    return io->origin.path ? profile_path_name(profile, io->origin.path)->text : "";
}

/* What MPI does for itself, such as talking to a network card, is not the program's to change. */
static bool is_programs_own(const struct profile *profile, const struct io *io)
{
    return !profile_path_is_mpi(profile, io->origin.path) ||
           text_after(call_of(profile, io), "MPI_File_");
}

static void find_habits(const struct profile *profile, bool of_writes, habit_list *habits)
{
    struct map indexes = {0};

    array_for_each(io, &profile->measures.io) {
        if (!io->is_tiny || io->is_write != of_writes || !is_programs_own(profile, io))
            continue;

        const uint32_t key[] = {process_of(profile, io), io->file};
        union map_value *index = map_put(&indexes, key, sizeof(key));
        index->number = index->number ?: indexes.count;

        struct habit *habit = array_at(habits, index->number - 1);
        if (!habit->largest || io->transfers > habit->largest->transfers)
            habit->largest = io;
        habit->transfers += io->transfers;
        habit->bytes += io->bytes;
        habit->time_ns += io->time_ns;
    }
    map_finish(&indexes);
}

static bool matters(const struct profile *profile, const struct habit *habit)
{
    const struct process *process = profile_process_of(profile, habit->largest->origin.thread);
    uint64_t wall_ns = process_recorded_ns(process, (struct span){0, profile->wall_ns});

    return habit->transfers >=
               (habit->time_ns >= FINDING_COST_MIN_NS ? TRANSFERS_MIN : TRANSFERS_SURE) &&
           (double)habit->time_ns >= SHARE_MIN * (double)wall_ns;
}

/* The program's function that most samples show above the library function that made the call. */
static uint32_t find_sampled_caller(const struct profile *profile, const struct io *io)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;
    uint64_t *samples = memory_new(profile->names.count, sizeof(*samples));
    uint32_t best = NAME_UNKNOWN;

    array_for_each(sample, &profile->measures.samples) {
        uint32_t node = sample->origin.thread == io->origin.thread ? sample->stack : 0;

        while (node && nodes[node].name != io->caller)
            node = nodes[node].parent;
        while (node && places_name_is_of_system(&profile->names.items[nodes[node].name]))
            node = nodes[node].parent;
        if (node && (samples[nodes[node].name] += sample->samples) > samples[best])
            best = nodes[node].name;
    }
    free(samples);
    return best;
}

/* " with write, from save, in checkpoint", or as much of it as is known. Allocated. */
static char *spell_place(const struct profile *profile, const struct io *io)
{
    uint32_t region = io_region(profile, io);
    uint32_t caller = io->caller;
    bool has_call = region != io->origin.path || profile_path_is_mpi(profile, region);

    if (profile_path_is_mpi(profile, region))
        region = profile->paths.nodes.items[region].parent;
    if (caller != NAME_UNKNOWN && places_name_is_of_system(&profile->names.items[caller]))
        caller = find_sampled_caller(profile, io);

    const struct name *name = &profile->names.items[caller != NAME_UNKNOWN ? caller : io->caller];
    bool is_plain = caller != NAME_UNKNOWN && !name->unnamed;
    char *from = words_shorten(is_plain ? name->text : name->module, FINDING_NAME_WIDTH);
    char *in =
        words_shorten(region ? profile_path_name(profile, region)->text : "", FINDING_NAME_WIDTH);
    bool has_in = *in && strcmp(in, from) != 0;
    char *text =
        text_format("%s%s%s%s%s%s", has_call ? ", by " : "", has_call ? call_of(profile, io) : "",
                    *from ? " from " : "", from, has_in ? " in " : "", has_in ? in : "");
    free(from);
    free(in);
    return text;
}

static const char *advise(const struct profile *profile, const struct io *io)
{
    const char *call = call_of(profile, io);
    const char *library = profile->names.items[io->caller].module;
    bool is_stdio = *call == 'f' || strstr(call, "printf") || strcmp(call, "puts") == 0;

    if (profile_path_is_mpi(profile, io->origin.path))
        return "Give each MPI-IO call more data, and prefer the collective ones.";
    if (text_after(library, "libgfortran"))
        return "Move whole arrays in one statement, without FLUSH or direct access for each "
               "record.";
    if (text_after(library, "libstdc++") && io->is_write)
        return "Write '\\n' in place of std::endl, and flush less often.";
    if (strcmp(call, "fflush") == 0 || strcmp(call, "fseek") == 0 || strcmp(call, "fclose") == 0)
        return "Each such call empties the stream's buffer, so make it less often.";
    if (is_stdio)
        return "Give the stream a full buffer with setvbuf; stderr has none.";
    return io->is_write ? "Collect them in a buffer, or write through stdio, and flush less often."
                        : "Read larger blocks, or read through stdio.";
}

static void tell(const struct profile *profile, const struct habit *habit, size_t count,
                 finding_list *findings)
{
    const struct io *io = habit->largest;
    int32_t rank = profile_process_of(profile, io->origin.thread)->rank;
    char *who = rank >= 0 ? text_format("Rank %d", rank) : text_copy("A process");
    char *file = words_shorten(profile->names.items[io->file].text, FILE_WIDTH);
    char *place = spell_place(profile, io);
    char *others = count > 1 ? text_format(" The job has %s such pairs of process and file.",
                                           words_count(count).text)
                             : text_copy("");

    *array_push(findings) = (struct finding){
        io->is_write ? "tiny_writes" : "tiny_reads",
        text_format("%s made %s %s of %s on average %s %s%s. %s%s", who,
                    words_count(habit->transfers).text, io->is_write ? "writes" : "reads",
                    words_bytes((habit->bytes + habit->transfers / 2) / habit->transfers).text,
                    io->is_write ? "to" : "from", file, place, advise(profile, io), others),
        habit->time_ns, rank, "io"};
    free(who);
    free(file);
    free(place);
    free(others);
}

static void judge_direction(const struct profile *profile, bool of_writes, finding_list *findings)
{
    const struct habit *worst = NULL;
    habit_list habits = {0};
    size_t count = 0;

    find_habits(profile, of_writes, &habits);
    array_for_each(habit, &habits) {
        if (!matters(profile, habit))
            continue;
        count++;
        worst = !worst || habit->time_ns > worst->time_ns ? habit : worst;
    }
    if (worst)
        tell(profile, worst, count, findings);
    array_finish(&habits);
}

void judge_io(const struct profile *profile, finding_list *findings)
{
    judge_direction(profile, true, findings);
    judge_direction(profile, false, findings);
}
