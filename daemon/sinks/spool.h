/*
 * The frames of one file that the other side may still need. They lie in the recording's folder if
 * there is a local copy, and else in a temporary file. One thread adds them while another reads.
 */
#pragma once

#include "daemon/sinks/sink.h"

struct spool;

struct spool *spool_create(const char *folder, const char *host, bool keeps_copy);
/* Holds the undamaged frames of a file that is there already, and takes no more. */
int spool_open(const char *path, struct spool **spool, struct error *error);
/* Finishes its files. Reading fails from then on. */
void spool_close(struct spool *spool);
void spool_destroy(struct spool *spool);

/* As a sink's write. */
int spool_add(struct spool *spool, const struct sink_frame *frame, struct error *trouble);

/* It lasts as long as the spool. Returns null until there is one. */
const uint8_t *spool_first_frame(struct spool *spool, size_t *size);
/* The number after that of the last frame. */
uint64_t spool_end(struct spool *spool);
/* The number from which no frame is missing. */
uint64_t spool_unbroken_from(struct spool *spool);

/*
 * Reads the first frame from *sequence on into room for FRAME_SIZE_MAX, and moves *sequence past
 * it. Returns its size, or 0 if there is none.
 */
int spool_read(struct spool *spool, uint64_t *sequence, uint8_t *frame, struct error *error);

/* The earlier frames have arrived. */
void spool_release(struct spool *spool, uint64_t next);

/* How much of the temporary file is in use. It waits for no disk. */
uint64_t spool_temporary_bytes(const struct spool *spool);

/* Moves what is temporary, and frame 0, to a local recording, where later frames then go too. */
int spool_keep(struct spool *spool, struct error *error);
/* The folder of the local recording, or null. */
const char *spool_folder(struct spool *spool);
/* Removes what spool_keep() has made, if anything. */
void spool_discard(struct spool *spool);
