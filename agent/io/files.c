/* Which file a descriptor stands for. */
#include "agent/io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/io/buffers.h"
#include "agent/io/start.h"
#include "agent/io/tally.h"
#include "shared/util/hash.h"

/* Higher ones are looked up at every call. */
#define DESCRIPTORS_MAX (1U << 18)
/* The process's names also serve its regions, so files get only a part. */
#define FILES_MAX 8192
#define FOLDERS_MAX 1024
#define ADMITTED_SLOTS 32768
/* The stack may be a signal handler's, so a longer path gets memory of its own. */
#define SHORT_PATH_BYTES 256

#define BEING_ASKED UINT32_C(1)
#define OTHER_FILES "(other files)"
#define DELETED " (deleted)"
#define PATH_SPARE_BYTES sizeof(OTHER_FILES)

/* What is no file of the job's own, by how the kernel spells it. Each kind shares one row. */
static const struct kind {
    const char *start;
    const char *text; /* Null if it is not measured. */
    uint32_t flags;
} kinds[] = {
    {"pipe:", "(pipes)", FILE_LISTED}, {"/dev/pts/", "(terminals)", FILE_LISTED},
    {"/dev/ptmx", "(terminals)", 0},   {"/dev/tty", "(terminals)", FILE_LISTED},
    {"socket:", "(sockets)", 0},       {"/proc/", "(/proc and /sys)", 0},
    {"/sys/", "(/proc and /sys)", 0},  {"/memfd:perfd-", NULL, 0},
};

static struct file_table no_table;
struct file_table *file_table = &no_table;
AGENT_THREAD_LOCAL bool files_thread_is_seen;

/* The hashes of the paths that have a row. A forked child keeps them, as it keeps the names. */
static _Atomic uint32_t admitted[ADMITTED_SLOTS];
static _Atomic uint32_t admitted_count;

static void *map(size_t bytes)
{
    long address = syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return address == -1 ? NULL : (void *)address;
}

bool files_init(void)
{
    size_t bytes = sizeof(*file_table) + DESCRIPTORS_MAX * sizeof(file_table->files[0]);
    struct file_table *table = map(bytes);

    if (!table)
        return false;
    /* A child of a bare clone runs no fork handlers. With no owner, it leaves the segment alone. */
    syscall(SYS_madvise, table, bytes, MADV_WIPEONFORK);
    table->owner = (pid_t)syscall(SYS_getpid);
    file_table = table;
    return true;
}

void files_adopt_child(void)
{
    files_thread_is_seen = false;
    if (file_table != &no_table)
        file_table->owner = (pid_t)syscall(SYS_getpid);
}

static bool is_owner(void)
{
    return file_table->owner && file_table->owner == syscall(SYS_getpid);
}

static bool is_seen(void)
{
    return files_thread_is_seen && file_table->owner;
}

bool files_can_record(void)
{
    start_module();
    if (!is_seen() && !is_owner())
        return false;
    files_thread_is_seen = true;
    buffers_tell_of_failure();
    return true;
}

/* Whether the path has a row, or can get one while there are fewer than `limit`. */
static bool admit(const char *path, uint32_t limit)
{
    uint64_t hash = hash_bytes(path, strlen(path));
    uint32_t mark = (uint32_t)(hash >> 32) | 1;

    for (;; hash++) {
        _Atomic uint32_t *slot = &admitted[hash % ADMITTED_SLOTS];
        uint32_t found = *slot;

        if (!found && admitted_count >= limit)
            return false;
        if (!found && atomic_compare_exchange_strong(slot, &found, mark)) {
            admitted_count++;
            return true;
        }
        if (found == mark)
            return true;
    }
}

static uint32_t make_file(const char *text, uint32_t flags)
{
    uint32_t name = text ? tally_name(NAME_FILE, text) : NAME_NULL;

    return name == NAME_NULL ? FILE_KNOWN : name | flags | FILE_KNOWN | FILE_MEASURED;
}

/* A file keeps its row when it is deleted while open. */
static void drop_deleted_mark(int fd, char *path)
{
    size_t length = strlen(path) - MIN(strlen(path), strlen(DELETED));
    struct stat status;

    if (strcmp(path + length, DELETED) == 0 && syscall(SYS_fstat, fd, &status) == 0 &&
        status.st_nlink == 0)
        path[length] = '\0';
}

/* To read a pipe or a terminal is to wait for somebody, which is no time in I/O. */
static bool is_input(int fd)
{
    return fd == STDIN_FILENO || (syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

/* The path has PATH_SPARE_BYTES after it. */
static uint32_t classify(int fd, char *path)
{
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (strncmp(path, kinds[i].start, strlen(kinds[i].start)) == 0)
            return make_file(kinds[i].text, is_input(fd) ? 0 : kinds[i].flags);
    }
    /* An eventfd, a timer or the like. */
    if (*path != '/')
        return FILE_KNOWN;
    drop_deleted_mark(fd, path);
    if (admit(path, FILES_MAX))
        return make_file(path, FILE_LISTED | FILE_STORED);
    perfd_module_note(IO_SOURCE, "A process used more than 8,192 files; the later ones are added "
                                 "up by folder, as '" OTHER_FILES "'");
    memcpy(strrchr(path, '/') + 1, OTHER_FILES, sizeof(OTHER_FILES));
    return make_file(admit(path, FILES_MAX + FOLDERS_MAX) ? path : OTHER_FILES,
                     FILE_LISTED | FILE_STORED);
}

/* Returns the length, which is size - PATH_SPARE_BYTES if it was cut; or a negative number. */
static long read_link(int fd, char *path, size_t size)
{
    char link[sizeof("/proc/thread-self/fd/2147483647")] = "/proc/thread-self/fd/";
    char *end = link + strlen(link);

    for (int rest = fd; rest >= 10; rest /= 10)
        end++;
    for (int rest = fd; *end != '/'; rest /= 10)
        *end-- = (char)('0' + rest % 10);

    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, size - PATH_SPARE_BYTES);
    path[MAX(length, 0)] = '\0';
    return length;
}

/* Without /proc, or past PATH_MAX, only the program's own spelling is left. */
static uint32_t make_unnamed_file(int fd, const char *given_path)
{
    if (syscall(SYS_fcntl, fd, F_GETFD) < 0)
        return 0;
    if (given_path && admit(given_path, FILES_MAX))
        return make_file(given_path, FILE_LISTED | FILE_STORED);
    return make_file("(unknown files)", 0);
}

/* Returns 0 for a descriptor that is not open. */
static uint32_t ask_kernel(int fd, const char *given_path)
{
    char short_path[SHORT_PATH_BYTES];
    long length = read_link(fd, short_path, sizeof(short_path));

    if (length > 0 && (size_t)length < sizeof(short_path) - PATH_SPARE_BYTES)
        return classify(fd, short_path);

    size_t size = PATH_MAX + PATH_SPARE_BYTES;
    char *path = length > 0 ? map(size) : NULL;
    uint32_t file = path && read_link(fd, path, size) > 0 ? classify(fd, path)
                                                          : make_unnamed_file(fd, given_path);
    if (path)
        syscall(SYS_munmap, path, size);
    return file;
}

static uint32_t look_up(int fd, const char *given_path, bool is_folder)
{
    /* The child of a vfork has this memory, and descriptors of its own. */
    bool is_own = is_owner();
    bool is_kept = is_own && (unsigned)fd < DESCRIPTORS_MAX;
    uint32_t expected = BEING_ASKED;

    if (fd < 0 || (!is_own && !is_seen()))
        return 0;
    if (is_kept) {
        for (uint32_t end = file_table->end; end <= (uint32_t)fd;)
            atomic_compare_exchange_weak(&file_table->end, &end, (uint32_t)fd + 1);
        file_table->files[fd] = BEING_ASKED;
    }

    int saved_errno = errno;
    uint32_t file = is_folder ? make_file("(folders)", FILE_LISTED) : ask_kernel(fd, given_path);
    errno = saved_errno;
    /* If another thread has replaced the descriptor meanwhile, the answer is not kept. */
    if (is_kept)
        atomic_compare_exchange_strong(&file_table->files[fd], &expected, file);
    return file;
}

uint32_t files_look_up(int fd)
{
    start_module();

    uint32_t file = (unsigned)fd < file_table->end ? file_table->files[fd] : 0;
    if (!(file & FILE_KNOWN))
        file = look_up(fd, NULL, false);
    return file & FILE_MEASURED && files_can_record() ? file : 0;
}

uint32_t files_note_opened(int fd, const char *path, bool is_folder)
{
    return fd < 0 ? make_file("(failed opens)", 0) : look_up(fd, path, is_folder);
}

void files_forget(int fd)
{
    if ((unsigned)fd < file_table->end)
        file_table->files[fd] = 0;
}

void files_forget_range(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < file_table->end; fd++)
        file_table->files[fd] = 0;
}
