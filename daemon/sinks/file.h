/* The sink that appends to a file. */
#pragma once

#include "daemon/sinks/sink.h"

/* Writes to the first free name FOLDER/HOST.N.pb.zst, which it creates with the first frame. */
struct sink *file_sink_create(const char *folder, const char *host);

/* For reading frames back. It is good until the next write. */
int file_sink_descriptor(const struct sink *sink);

/* Deletes its file, and the folder if that is then empty. */
void file_sink_remove(struct sink *sink);
