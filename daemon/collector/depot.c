/* The files that are being written, each shared by all who send it. */
#include "daemon/collector/depot.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/collector/log.h"
#include "daemon/collector/placement.h"
#include "shared/store/reader.h"
#include "shared/util/file.h"
#include "shared/util/map.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

/* Where a file ends. */
struct mark {
    uint64_t size;
    uint64_t next;
};

struct file {
    uint64_t inode;
    unsigned references; /* Under the depot's lock. */
    char *folder;

    pthread_mutex_t lock;
    int fd;
    bool is_recovered;
    struct mark written;
    struct mark synced;
    uint64_t losses; /* How often it has gone back to `synced`. */
};

struct depot {
    char *path;
    int fd;
    bool is_quiet;
    pthread_mutex_t lock;
    struct map files; /* By inode. */
    pthread_key_t checker;
};

struct shelf {
    struct depot *depot;
    struct file *file;
    uint64_t losses; /* After another, its sender's next frame would leave a hole. */
};

/* Each thread has one. */
struct checker {
    struct frame_codec *codec;
    uint8_t message[FRAME_MESSAGE_MAX];
};

struct recovery {
    uint64_t resend_from;
    struct mark end;
    bool is_broken;
};

static void destroy_checker(void *checker)
{
    if (checker)
        frame_codec_destroy(((struct checker *)checker)->codec);
    free(checker);
}

int depot_create(const char *path, bool is_quiet, struct depot **created, struct error *error)
{
    int fd = mkdir(path, 0777) < 0 && errno != EEXIST
                 ? -1
                 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *absolute = fd < 0 || access(path, W_OK | X_OK) < 0 ? NULL : realpath(path, NULL);

    if (!absolute) {
        error_set(error, errno, "cannot write to the folder '%s': %s; %s with --dir", path,
                  strerror(errno),
                  errno == ENOENT ? "create its parent, or choose another" : "choose another");
        if (fd >= 0)
            close(fd);
        return -EIO;
    }

    struct depot *depot = *created = memory_new(1, sizeof(*depot));
    *depot = (struct depot){absolute, fd, is_quiet, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_key_create(&depot->checker, destroy_checker);
    return 0;
}

void depot_destroy(struct depot *depot)
{
    destroy_checker(pthread_getspecific(depot->checker));
    pthread_key_delete(depot->checker);
    map_finish(&depot->files);
    close(depot->fd);
    free(depot->path);
    free(depot);
}

const char *depot_path(const struct depot *depot)
{
    return depot->path;
}

static int fail(const struct file *file, int code, struct error *error)
{
    return error_set(error, EIO, "cannot store %s: %s", basename(file->folder), strerror(code));
}

/* Takes over the placement's descriptor of the file. */
static struct file *share(struct depot *depot, const struct placement *placement)
{
    struct stat status = {0};

    fstat(placement->fd, &status);

    uint64_t inode = status.st_ino;
    union map_value *known = map_put(&depot->files, &inode, sizeof(inode));
    if (known->pointer) {
        close(placement->fd);
    } else {
        struct file file = {inode, 0, text_format("%s/%s", depot->path, placement->folder),
                            PTHREAD_MUTEX_INITIALIZER, .fd = placement->fd};

        known->pointer = memory_copy(&file, sizeof(file));
    }

    struct file *file = known->pointer;
    file->references++;
    return file;
}

static void follow_frame(void *context, const struct frame_header *header, uint64_t offset)
{
    struct recovery *recovery = context;

    recovery->is_broken |=
        offset != recovery->end.size && recovery->end.next >= recovery->resend_from;
    if (!recovery->is_broken)
        recovery->end =
            (struct mark){offset + FRAME_HEADER_SIZE + header->payload_size, header->sequence + 1};
}

static int recover(struct file *file, uint64_t resend_from, struct error *error)
{
    struct recovery recovery = {.resend_from = resend_from};

    /* Not every file system can lock. */
    if (flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, EBUSY, "another collector is writing %s", basename(file->folder));
    if (store_list_frames(file->fd, basename(file->folder), resend_from, follow_frame, &recovery,
                          error) < 0)
        return -EIO;
    /* It was read a moment ago, so it is this reading that has failed. */
    if (!recovery.end.next)
        return fail(file, EIO, error);
    if (ftruncate(file->fd, (off_t)recovery.end.size) < 0 || fdatasync(file->fd) < 0)
        return fail(file, errno, error);
    file->written = file->synced = recovery.end;
    file->is_recovered = true;
    return 0;
}

int depot_open(struct depot *depot, const struct depot_request *request, struct shelf **opened,
               struct error *error)
{
    struct placement placement;

    /* Collectors behind NATS may share the folder. */
    pthread_mutex_lock(&depot->lock);
    flock(depot->fd, LOCK_EX);
    int result = placement_find(depot->fd, request->name, request->first_frame,
                                request->first_frame_size, &placement, error);
    flock(depot->fd, LOCK_UN);
    struct file *file = result == 0 ? share(depot, &placement) : NULL;
    pthread_mutex_unlock(&depot->lock);
    if (!file)
        return result;

    struct shelf shelf = {depot, file, 0};
    pthread_mutex_lock(&file->lock);
    if (!file->is_recovered) {
        /* A receipt is worth nothing unless the file's name is on disk too. */
        fsync(placement.folder_fd);
        fsync(depot->fd);
        result = recover(file, request->resend_from, error);
    }
    shelf.losses = file->losses;
    pthread_mutex_unlock(&file->lock);
    if (result == 0 && placement.is_new_recording && !depot->is_quiet)
        collector_log("Receiving %s", file->folder);
    close(placement.folder_fd);
    free(placement.folder);
    *opened = memory_copy(&shelf, sizeof(shelf));
    if (result < 0) {
        shelf_close(*opened);
        *opened = NULL;
    }
    return result;
}

void shelf_close(struct shelf *shelf)
{
    struct depot *depot = shelf->depot;
    struct file *file = shelf->file;

    pthread_mutex_lock(&depot->lock);
    if (--file->references == 0) {
        map_remove(&depot->files, &file->inode, sizeof(file->inode));
        close(file->fd);
        pthread_mutex_destroy(&file->lock);
        free(file->folder);
        free(file);
    }
    pthread_mutex_unlock(&depot->lock);
    free(shelf);
}

const char *shelf_folder(const struct shelf *shelf)
{
    return shelf->file->folder;
}

static int check(struct depot *depot, const uint8_t *frame, size_t size,
                 struct frame_header *header, struct error *error)
{
    struct checker *checker = pthread_getspecific(depot->checker);

    if (frame_check(frame, size, header, error) < 0)
        return -EINVAL;
    if (!checker) {
        checker = memory_resize(NULL, 1, sizeof(*checker));
        checker->codec = frame_codec_create();
        pthread_setspecific(depot->checker, checker);
    }
    if (frame_decode_payload(checker->codec, header, frame + FRAME_HEADER_SIZE, checker->message) <
        0)
        return error_set(error, EINVAL, "frame %ju is damaged", (uintmax_t)header->sequence);
    return 0;
}

static int append(struct file *file, const uint8_t *frame, size_t size, uint64_t sequence)
{
    int result = file_write_at(file->fd, frame, size, (off_t)file->written.size);

    if (result < 0)
        return ftruncate(file->fd, (off_t)file->written.size) < 0 ? -errno : result;
    file->written = (struct mark){file->written.size + size, sequence + 1};
    return 0;
}

int shelf_add(struct shelf *shelf, const uint8_t *frame, size_t size, struct error *error)
{
    struct file *file = shelf->file;
    struct frame_header header;

    int result = check(shelf->depot, frame, size, &header, error);
    if (result < 0)
        return result;
    pthread_mutex_lock(&file->lock);
    if (shelf->losses != file->losses)
        result = -ESTALE;
    else if (header.sequence >= file->written.next)
        result = append(file, frame, size, header.sequence);
    pthread_mutex_unlock(&file->lock);
    return result < 0 ? fail(file, -result, error) : 0;
}

/* After a failed sync the kernel may have dropped the data, and still show it. */
static int sync_file(struct file *file)
{
    struct stat status;

    if (fstat(file->fd, &status) == 0 && status.st_nlink == 0)
        return -ENOENT;
    if (file->synced.size == file->written.size || fdatasync(file->fd) == 0) {
        file->synced = file->written;
        return 0;
    }

    int code = errno;
    file->written = file->synced;
    file->losses++;
    return ftruncate(file->fd, (off_t)file->synced.size) < 0 ? -errno : -code;
}

int shelf_sync(struct shelf *shelf, uint64_t *next, struct error *error)
{
    struct file *file = shelf->file;

    pthread_mutex_lock(&file->lock);
    int result = shelf->losses == file->losses ? sync_file(file) : -ESTALE;
    *next = file->synced.next;
    pthread_mutex_unlock(&file->lock);
    return result < 0 ? fail(file, -result, error) : 0;
}
