/*
 * Which file a descriptor stands for. The kernel is asked at first sight, so it does not matter who
 * opened it, or by what path. The table only remembers its answers, and forgetting one is always
 * safe, even from the child of a vfork. Everything here keeps errno.
 */
#pragma once

#include "agent/system.h"
#include "shared/util/macros.h"

/* A file is a name's id with some of these. With none, its calls are not measured. */
#define FILE_NAME_MASK UINT32_C(0xffffff)
#define FILE_KNOWN (UINT32_C(1) << 24)
#define FILE_MEASURED (UINT32_C(1) << 25)
#define FILE_LISTED (UINT32_C(1) << 26) /* Its calls get paths of their own. */
#define FILE_STORED (UINT32_C(1) << 27) /* It has no peer to wait for, so size sets the cost. */

/* A copy that fork makes of this memory is empty. */
struct file_table {
    pid_t owner;
    _Atomic uint32_t end; /* No descriptor from here on is known. */
    _Atomic uint32_t files[];
};

extern AGENT_HIDDEN struct file_table *file_table;
/* Whether the thread has recorded a call. The child of a vfork must not be the first to. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool files_thread_is_seen;

bool files_init(void);
void files_adopt_child(void);

/* Whether a call can be recorded here. If so, the caller must record one. */
bool files_can_record(void);

uint32_t files_look_up(int fd);

/* Returns 0 where files_find() would have to ask. */
static inline uint32_t files_recall(int fd)
{
    const struct file_table *table = file_table;

    return files_thread_is_seen && (unsigned)fd < table->end ? table->files[fd] : 0;
}

static inline uint32_t files_find(int fd)
{
    uint32_t file = files_recall(fd);

    return LIKELY(file & FILE_KNOWN) ? file : files_look_up(fd);
}

/* For the result of an open, which may have failed. */
uint32_t files_note_opened(int fd, const char *path, bool is_folder);

void files_forget(int fd);
void files_forget_range(unsigned first, unsigned last);
