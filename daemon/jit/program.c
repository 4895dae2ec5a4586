/* Finds a process's perf map in a folder that anybody may write to, and checks whose it is. */
#include "daemon/jit/program.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/segment/clock.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"
#include "shared/util/python.h"
#include "shared/util/text.h"

#define FOLDER "/tmp"
#define PATH_SIZE 48
/* Files and processes are stamped by coarse clocks. */
#define STAMP_SLACK_NS (30 * NS_PER_MS)
/* A process that perf_event does not report is noticed some time after its start. */
#define NOTICE_SLACK_NS NS_PER_S
#define ORIGINS_MAX 16

static size_t count_origins(const struct jit_program *program)
{
    size_t count = 0;

    for (; program; program = program->origin)
        count++;
    return count;
}

struct jit_program *jit_program_create(pid_t pid, uint64_t start_ns, struct jit_program *origin)
{
    struct jit_program *program = memory_new(1, sizeof(*program));

    *program = (struct jit_program){1, .pid = pid, .start_ns = start_ns, .folder = -1};
    if (origin && count_origins(origin) < ORIGINS_MAX) {
        program->origin = origin;
        origin->references++;
    }
    return program;
}

void jit_program_release(struct jit_program *program)
{
    while (program && --program->references == 0) {
        struct jit_program *origin = program->origin;

        map_file_destroy(program->map);
        map_finish(&program->waiting);
        if (program->folder >= 0)
            close(program->folder);
        free(program);
        program = origin;
    }
}

enum runtime jit_runtime_of(const struct binary *binary)
{
    const char *name = basename(binary_path(binary));

    if (text_after(name, "libpython3") || python_is_interpreter(name))
        return RUNTIME_PYTHON;
    if (strcmp(name, "libjvm.so") == 0)
        return RUNTIME_JAVA;
    if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 || text_after(name, "libnode.so"))
        return RUNTIME_NODE;
    return RUNTIME_OTHER;
}

static void find_flag(const char *options, bool *is_on)
{
    static const char flag[] = "PreserveFramePointer";

    for (const char *at = options; (at = strstr(at, "-XX:")); at++) {
        if (at[4] && text_after(at + 5, flag))
            *is_on = at[4] == '+';
    }
}

/* Looks through the null-separated strings that start with `prefix`. */
static void find_flag_among(const char *strings, size_t size, const char *prefix, bool *is_on)
{
    for (size_t at = 0; strings && at < size; at += strlen(strings + at) + 1) {
        if (text_after(strings + at, prefix))
            find_flag(strings + at, is_on);
    }
}

/* In the order in which the JVM takes its options. */
static bool java_keeps_frame_pointers(const struct process *process)
{
    size_t command_size = 0;
    size_t size = 0;
    char *command = procfs_read(process->pid, 0, "cmdline", &command_size);
    char *variables = procfs_read(process->pid, 0, "environ", &size);
    bool is_on = false;

    find_flag_among(variables, size, "JAVA_TOOL_OPTIONS=", &is_on);
    find_flag_among(variables, size, "JDK_JAVA_OPTIONS=", &is_on);
    find_flag_among(command, command_size, "-", &is_on);
    if (!command_size)
        find_flag(process->row->command, &is_on);
    find_flag_among(variables, size, "_JAVA_OPTIONS=", &is_on);
    free(command);
    free(variables);
    return is_on;
}

void jit_program_find_runtime(struct jit_program *program, const struct process *process)
{
    if (program->runtime != RUNTIME_OTHER ||
        program->seen_mappings == process->space.mappings.count)
        return;
    program->seen_mappings = process->space.mappings.count;
    array_for_each(mapping, &process->space.mappings) {
        enum runtime runtime = jit_runtime_of(mapping->binary);

        if (runtime == RUNTIME_JAVA || runtime == RUNTIME_NODE)
            program->runtime = runtime;
    }
    program->keeps_frame_pointers =
        program->runtime == RUNTIME_NODE ||
        (program->runtime == RUNTIME_JAVA && java_keeps_frame_pointers(process));
}

/* The folder is held open, since a map that is written at exit is read after it. */
static void open_folder(struct jit_program *program)
{
    char path[PATH_SIZE];
    struct stat own;
    struct stat its;

    snprintf(path, sizeof(path), "/proc/%d/root" FOLDER, program->pid);
    if (stat(path, &its) == 0 &&
        (stat(FOLDER, &own) < 0 || own.st_dev != its.st_dev || own.st_ino != its.st_ino))
        program->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A process that is gone is taken to have been in the daemon's namespaces, with its user. */
static void identify(struct jit_program *program)
{
    uint64_t age_ns = subtract_capped(clock_now_ns(), program->start_ns) + NOTICE_SLACK_NS;
    char *text = program->has_ended ? NULL : procfs_read(program->pid, 0, "status", NULL);
    struct task_status status;

    program->is_identified = true;
    program->own_pid = (pid_t)procfs_find_number(text, "NSpid:") ?: program->pid;
    program->user = text ? (uid_t)procfs_find_number(text, "Uid:") : geteuid();
    if (text && procfs_read_status(program->pid, 0, &status) == 0)
        age_ns = subtract_capped(clock_read_ns(CLOCK_BOOTTIME), status.start_ns);
    program->born_ns = subtract_capped(clock_read_ns(CLOCK_REALTIME), age_ns);
    if (text)
        open_folder(program);
    free(text);
}

/* Returns the folder to which the path is relative. */
static int spell_path(const struct jit_program *program, char *path)
{
    snprintf(path, PATH_SIZE, "%sperf-%d.map", program->folder < 0 ? FOLDER "/" : "",
             program->own_pid);
    return program->folder < 0 ? AT_FDCWD : program->folder;
}

static const char *find_refusal(const struct jit_program *program, const struct stat *status)
{
    /* Some file systems keep whole seconds. */
    uint64_t written_ns = (uint64_t)status->st_mtim.tv_sec * NS_PER_S +
                          ((uint64_t)status->st_mtim.tv_nsec ?: NS_PER_S);
    uint64_t since_ns = program->exec_ns
                            ? clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - program->exec_ns)
                            : program->born_ns;

    if (!S_ISREG(status->st_mode))
        return "is not a regular file";
    if (status->st_uid != program->user)
        return "belongs to another user";
    return written_ns + STAMP_SLACK_NS < since_ns ? "is older than its program" : NULL;
}

/* Returns a descriptor, or -1 if there is no map but the one that is open already. */
static int open_map(struct jit_program *program)
{
    char path[PATH_SIZE];
    int folder = spell_path(program, path);
    struct stat status;

    if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        (program->map && status.st_ino == program->map_inode))
        return -1;
    program->map_refusal = find_refusal(program, &status);
    if (program->map_refusal)
        return -1;

    int fd = openat(folder, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        program->map_refusal = "cannot be opened";
    else if (file_is_among_last(fd))
        program->map_refusal = "finds no free descriptor (`ulimit -n`)";
    else
        program->map_refusal = find_refusal(program, &status);
    if (!program->map_refusal) {
        program->map_inode = status.st_ino;
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

void jit_program_read_map(struct jit_program *program, uint64_t bytes_max)
{
    if (!program->is_identified)
        identify(program);

    /* After its end, the name may be another program's. */
    int fd = program->has_ended ? -1 : open_map(program);
    if (fd >= 0) {
        map_file_destroy(program->map);
        program->map = map_file_create(fd);
    }
    if (program->map)
        program->has_news |= map_file_read(program->map, bytes_max);
}

bool jit_program_remove_python_map(struct jit_program *program)
{
    char line[MAP_FILE_LINE_MAX] = "";
    char path[PATH_SIZE];
    struct map_file_entry entry;

    if (!program->is_identified)
        identify(program);
    map_file_destroy(program->map);
    program->map = NULL;
    /* An earlier program of this process may have written it. */
    program->exec_ns = 0;

    int fd = open_map(program);
    if (fd < 0)
        return false;

    /* A forked child's stays empty until it calls a function. */
    ssize_t size = pread(fd, line, sizeof(line) - 1, 0);
    const char *label = map_file_parse(line, &entry);
    bool is_pythons = size == 0 || (label && text_after(label, LABEL_PYTHON_PREFIX));
    if (is_pythons)
        unlinkat(spell_path(program, path), path, 0);
    program->map = map_file_create(fd);
    return is_pythons;
}
