/* The tables of ranks, processes and threads. */
#include "cli/top/tasks.h"

#include <string.h>

#include "cli/analysis/efficiency.h"
#include "cli/profile/gpu.h"
#include "cli/views/paths.h"
#include "shared/util/hash.h"
#include "shared/util/memory.h"

/* A last sample that is older no longer tells where a thread is. */
#define SAMPLE_AGE_MAX_NS (2 * NS_PER_S)
/* A call that is younger will have ended before anybody reads its age. */
#define CALL_AGE_MIN_NS NS_PER_S
#define GPU_DELAY_MAX_NS (4 * NS_PER_S)
#define PROCESS_KEY_BIT (UINT64_C(1) << 62)

struct load {
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t sampled_ns;
    uint64_t placed_ns; /* Samples with a stack, of the thread that has the most in MPI. */
    uint64_t sampled_mpi_ns;
    uint64_t mpi_ns;
    uint64_t gpu_ns;
    uint64_t gpu_told_ns; /* The most work and idle time that one of its devices has. */
    uint64_t devices;     /* A bit for each that worked. */
    uint32_t thread_count;
    bool measures_mpi;
    const struct position *position;
};

struct tasks {
    const struct moment *moment;
    const struct profile *profile;
    struct table *table;
    struct load *threads;
    uint32_t *mpi_frames;
    bool has_sampled_mpi;
    bool *file_has_gpu;
    const struct table_path *paths;
    const struct table_path *stacks;
};

task_key tasks_key_of(const struct profile *profile, const struct process *process)
{
    if (process->rank >= 0)
        return tasks_key_of_rank(process->rank);

    /* Files may come and go, so a file's name identifies it better than its index does. */
    const char *name = profile->files.items[process->file].name;
    uint64_t file = hash_bytes(name, strlen(name)) & UINT32_MAX >> 2;
    return PROCESS_KEY_BIT | file << 32 | process->row.id;
}

uint32_t *tasks_find_mpi_frames(const struct profile *profile)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;
    uint32_t *frames = memory_new(profile->stacks.nodes.count, sizeof(*frames));

    for (uint32_t node = 1; node < profile->stacks.nodes.count; node++) {
        frames[node] = frames[nodes[node].parent];
        if (!frames[node] && profile_frame_is_mpi(profile, node))
            frames[node] = node;
    }
    return frames;
}

static void add_measures(struct tasks *tasks)
{
    const struct measures *measures = &tasks->profile->measures;

    array_for_each(spell, &measures->spells) {
        struct load *load = &tasks->threads[spell->origin.thread];

        load->running_ns += spell->state == SPELL_RUNNING ? spell->time_ns : 0;
        load->runnable_ns += spell->state == SPELL_RUNNABLE ? spell->time_ns : 0;
    }
    array_for_each(sample, &measures->samples) {
        struct load *load = &tasks->threads[sample->origin.thread];

        load->sampled_ns += sample->cpu_ns;
        load->placed_ns += sample->samples ? sample->cpu_ns : 0;
        load->sampled_mpi_ns += tasks->mpi_frames[sample->stack] ? sample->cpu_ns : 0;
        tasks->has_sampled_mpi |= tasks->mpi_frames[sample->stack] != 0;
    }
}

static void add_gpu_work(struct tasks *tasks)
{
    const struct profile *profile = tasks->profile;
    uint64_t *told_ns = memory_new(profile->devices.count, sizeof(*told_ns));

    array_for_each(work, &profile->measures.gpu_work) {
        if (gpu_work_is_on_device(work) && work->device != PROFILE_NONE)
            told_ns[work->device] += work->time_ns;
    }
    array_for_each(work, &profile->measures.gpu_work) {
        struct load *load = &tasks->threads[work->origin.thread];

        if (work->kind >= GPU_WORK_IDLE || work->device == PROFILE_NONE || !work->time_ns)
            continue;
        load->gpu_ns += work->time_ns;
        load->gpu_told_ns = MAX(load->gpu_told_ns, told_ns[work->device]);
        load->devices |= UINT64_C(1) << work->device % 64;
    }
    free(told_ns);
}

static void tasks_init(struct tasks *tasks, const struct moment *moment, struct table *table)
{
    const struct profile *profile = moment->profile;
    uint64_t *mpi_ns = efficiency_mpi_times(profile);

    *tasks = (struct tasks){
        .moment = moment,
        .profile = profile,
        .table = table,
        .threads = memory_new(profile->threads.count, sizeof(*tasks->threads)),
        .mpi_frames = tasks_find_mpi_frames(profile),
        .file_has_gpu = memory_new(profile->files.count, sizeof(*tasks->file_has_gpu)),
        .paths = paths_for_table(profile, &profile->paths, table),
        .stacks = paths_for_table(profile, &profile->stacks, table),
    };
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        tasks->threads[i].mpi_ns = mpi_ns[i];
        tasks->threads[i].measures_mpi = profile_process_of(profile, i)->uses_mpi;
    }
    for (size_t i = 0; i < profile->files.count; i++)
        tasks->file_has_gpu[i] = profile->files.items[i].gpu_ids.count > 0;
    array_for_each(position, &profile->positions)
        tasks->threads[position->origin.thread].position = position;
    add_measures(tasks);
    add_gpu_work(tasks);
    free(mpi_ns);
}

static void tasks_finish(struct tasks *tasks)
{
    free(tasks->threads);
    free(tasks->mpi_frames);
    free(tasks->file_has_gpu);
}

static const struct file_view *view_of(const struct tasks *tasks, const struct process *process)
{
    return &tasks->moment->files.items[process->file];
}

static bool lived_in_period(const struct tasks *tasks, const struct process *process,
                            struct span life)
{
    return life.end_ns >= view_of(tasks, process)->span.start_ns;
}

static uint64_t sample_age_ns(const struct tasks *tasks, const struct position *position)
{
    return subtract_capped(profile_process_of(tasks->profile, position->origin.thread)->life.end_ns,
                           position->sampled_ns);
}

/* How much a thread's place tells about its rank. */
static int weigh(const struct tasks *tasks, const struct position *position, uint32_t program)
{
    if (!position)
        return 0;

    const struct thread *thread = &tasks->profile->threads.items[position->origin.thread];
    bool is_running = position->stack && sample_age_ns(tasks, position) <= SAMPLE_AGE_MAX_NS;
    return 1 + (thread->number == 0) + 2 * is_running + 4 * (position->origin.path != 0) +
           8 * (thread->process == program);
}

/* A rank's time in MPI is that of its thread with the most, as in the ranks view. */
static void add_thread(const struct tasks *tasks, struct load *sum, const struct load *load,
                       uint32_t program)
{
    sum->running_ns += load->running_ns;
    sum->runnable_ns += load->runnable_ns;
    if (load->sampled_mpi_ns > sum->sampled_mpi_ns || !sum->placed_ns) {
        sum->sampled_mpi_ns = load->sampled_mpi_ns;
        sum->placed_ns = load->placed_ns;
    }
    sum->sampled_ns += load->sampled_ns;
    sum->mpi_ns = MAX(sum->mpi_ns, load->mpi_ns);
    sum->gpu_ns += load->gpu_ns;
    sum->gpu_told_ns = MAX(sum->gpu_told_ns, load->gpu_told_ns);
    sum->devices |= load->devices;
    sum->measures_mpi |= load->measures_mpi;
    if (weigh(tasks, load->position, program) > weigh(tasks, sum->position, program))
        sum->position = load->position;
}

/* Takes over the text, and returns it as a path. */
static struct cell remark(const struct tasks *tasks, char *text)
{
    struct table_path *path = memory_new(1, sizeof(*path));

    *path = (struct table_path){.name = table_keep(tasks->table, text).text, .depth = 1};
    array_append(&tasks->table->paths, path);
    return cell_path(path);
}

static char *spell_end(const struct process *process)
{
    switch (process->row.state) {
    case PERFD__V1__PROCESS__STATE__EXITED:
        return text_format("(exited with code %u)", process->row.exit_code);
    case PERFD__V1__PROCESS__STATE__KILLED:
        return text_format("(killed by signal %u)", process->row.signal);
    case PERFD__V1__PROCESS__STATE__DETACHED:
        return text_copy("(detached)");
    default:
        return text_copy("(ended)");
    }
}

/* Without regions, only its caller tells one MPI call from the next. */
static struct cell measured_cell(const struct tasks *tasks, const struct position *position)
{
    const struct table_path *call = &tasks->paths[position->origin.path];
    uint32_t caller = tasks->profile->locations.items[position->call_site].name;

    if (call->parent || caller == NAME_UNKNOWN)
        return cell_path(call);

    struct table_path *path = memory_new(2, sizeof(*path));
    path[0] = (struct table_path){.name = tasks->profile->names.items[caller].text, .depth = 1};
    path[1] = (struct table_path){.parent = path, .name = call->name, .depth = 2};
    array_append(&tasks->table->paths, path);
    return cell_path(&path[1]);
}

static struct cell place_cell(const struct tasks *tasks, const struct process *process,
                              const struct position *position)
{
    if (process->row.state != PERFD__V1__PROCESS__STATE__RUNNING)
        return remark(tasks, spell_end(process));
    if (view_of(tasks, process)->silence_ns)
        return remark(tasks, text_copy("(its node is quiet)"));
    if (position && position->origin.path)
        return measured_cell(tasks, position);
    if (!position || !position->stack)
        return CELL_NULL;

    uint32_t node = tasks->mpi_frames[position->stack] ?: position->stack;
    if (sample_age_ns(tasks, position) <= SAMPLE_AGE_MAX_NS)
        return paths_cell(tasks->stacks, node);
    return remark(tasks, text_format("(last seen in %s)", tasks->stacks[node].name));
}

static struct cell age_cell(const struct tasks *tasks, const struct process *process,
                            const struct position *position)
{
    if (!position || process->row.state != PERFD__V1__PROCESS__STATE__RUNNING ||
        view_of(tasks, process)->silence_ns)
        return CELL_NULL;
    if (position->origin.path)
        return cell_if(position->inside_ns >= CALL_AGE_MIN_NS, cell_seconds(position->inside_ns));

    uint64_t age_ns = sample_age_ns(tasks, position);
    return cell_if(position->stack && age_ns > SAMPLE_AGE_MAX_NS, cell_seconds(age_ns));
}

static bool source_ran(const struct file *file, const char *name)
{
    array_for_each(source, &file->sources) {
        if (strcmp(source->name, name) == 0)
            return source->state != PERFD__V1__SOURCE__STATE__OFF;
    }
    return false;
}

static struct cell share(uint64_t part_ns, uint64_t whole_ns, double most)
{
    return cell_if(whole_ns > 0,
                   cell_number(MIN((double)part_ns / (double)MAX(whole_ns, 1), most)));
}

/*
 * A GPU's records come late and in batches, so its work is set against the time that they tell of.
 * That leaves out the time before its first operation and after its last, hence the lower bound.
 */
static struct cell gpu_share(const struct process *process, const struct load *load,
                             uint64_t watched_ns)
{
    uint64_t device_count = MAX((uint64_t)__builtin_popcountll(load->devices), 1);
    uint64_t least_ns = watched_ns;

    if (process->row.state == PERFD__V1__PROCESS__STATE__RUNNING)
        least_ns -= MIN(GPU_DELAY_MAX_NS, watched_ns / 4 * 3);
    return cell_if(watched_ns > 0,
                   share(load->gpu_ns / device_count, MAX(load->gpu_told_ns, least_ns), 1));
}

static const struct column load_columns[] = {
    {"cpu", COLUMN_FRACTION, 0}, {"mpi", COLUMN_FRACTION, 0}, {"core_wait", COLUMN_FRACTION, 0},
    {"gpu", COLUMN_FRACTION, 0}, {"for", COLUMN_SECONDS, 0},  {"path", COLUMN_PATH, 0},
};

static void add_load_cells(const struct tasks *tasks, const struct process *process,
                           struct span life, const struct load *load)
{
    const struct file *file = &tasks->profile->files.items[process->file];
    struct span span = view_of(tasks, process)->span;

    span = (struct span){MAX(span.start_ns, life.start_ns), MIN(span.end_ns, life.end_ns)};

    /* Only an agent's totals reach back beyond the attachment. */
    uint64_t measured_ns = process_recorded_ns(process, span);
    span.start_ns = MAX(span.start_ns, file_time_ns(file, file->node.attached_ns));

    uint64_t watched_ns = process_recorded_ns(process, span);
    bool has_sched = source_ran(file, "sched");
    double most = MAX(load->thread_count, 1);
    struct cell cpu = share(has_sched ? load->running_ns : load->sampled_ns, watched_ns, most);
    struct cell sampled_mpi =
        cell_estimated_if(true, share(load->sampled_mpi_ns, load->placed_ns, 1));

    table_add(tasks->table, cell_if(has_sched || source_ran(file, "sample"), cpu),
              load->measures_mpi ? share(load->mpi_ns, measured_ns, 1)
                                 : cell_if(tasks->has_sampled_mpi, sampled_mpi),
              cell_if(has_sched, share(load->runnable_ns, watched_ns, most)),
              cell_if(tasks->file_has_gpu[process->file], gpu_share(process, load, watched_ns)),
              age_cell(tasks, process, load->position), place_cell(tasks, process, load->position));
}

/* Returns, allocated, the loads of the processes. That of a rank's program is the whole rank's. */
static struct load *add_up(const struct tasks *tasks)
{
    const struct profile *profile = tasks->profile;
    struct load *loads = memory_new(profile->processes.count, sizeof(*loads));

    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct process *process = profile_process_of(profile, i);
        const struct rank *rank = profile_find_rank(profile, process->rank);
        uint32_t program = rank ? rank->process : profile->threads.items[i].process;

        add_thread(tasks, &loads[program], &tasks->threads[i], program);
        loads[program].thread_count +=
            lived_in_period(tasks, process, profile->threads.items[i].life);
    }
    return loads;
}

static void add_task(const struct tasks *tasks, const struct load *loads, uint32_t index)
{
    const struct profile *profile = tasks->profile;
    const struct process *process = &profile->processes.items[index];

    table_add(tasks->table, cell_count(tasks_key_of(profile, process)), cell_id(process->rank),
              cell_text(profile->hosts.items[profile->files.items[process->file].host]),
              cell_id(process->row.pid), table_keep(tasks->table, process_program(process)));
    add_load_cells(tasks, process, process->life, &loads[index]);
}

void tasks_fill(const struct moment *moment, struct table *table)
{
    const struct profile *profile = moment->profile;
    bool has_ranks = profile->ranks.count > 0;
    const struct column columns[] = {
        {"key", COLUMN_COUNT, COLUMN_DATA_ONLY},
        {"rank", COLUMN_ID, has_ranks ? 0 : COLUMN_DATA_ONLY},
        {"host", COLUMN_TEXT, profile->hosts.count > 1 ? 0 : COLUMN_DATA_ONLY},
        {"pid", COLUMN_ID, has_ranks ? COLUMN_DATA_ONLY : 0},
        {"program", COLUMN_TEXT, has_ranks ? COLUMN_DATA_ONLY : 0},
    };
    struct tasks tasks;

    tasks_init(&tasks, moment, table);
    table_add_columns(table, columns, LENGTH(columns));
    table_add_columns(table, load_columns, LENGTH(load_columns));

    struct load *loads = add_up(&tasks);
    array_for_each(rank, &profile->ranks)
        add_task(&tasks, loads, rank->process);
    for (uint32_t i = 0; !has_ranks && i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];

        if (!process->undefined && lived_in_period(&tasks, process, process->life))
            add_task(&tasks, loads, i);
    }
    free(loads);
    tasks_finish(&tasks);
}

void tasks_fill_threads(const struct moment *moment, task_key key, struct table *table)
{
    static const struct column columns[] = {{"tid", COLUMN_ID, 0}, {"name", COLUMN_TEXT, 0}};
    const struct profile *profile = moment->profile;
    struct tasks tasks;

    tasks_init(&tasks, moment, table);
    table_add_columns(table, columns, LENGTH(columns));
    table_add_columns(table, load_columns, LENGTH(load_columns));
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        const struct process *process = profile_process_of(profile, i);

        if (tasks_key_of(profile, process) != key ||
            !lived_in_period(&tasks, process, thread->life))
            continue;
        /* A row that ended threads share has no limit. */
        tasks.threads[i].thread_count = thread->number < 0 ? UINT32_MAX : 1;
        table_add(table, cell_if(thread->row.tid, cell_id(thread->row.tid)),
                  cell_text(thread->number < 0 ? "(ended threads)" : thread->row.name));
        add_load_cells(&tasks, process, thread->life, &tasks.threads[i]);
    }
    tasks_finish(&tasks);
}
