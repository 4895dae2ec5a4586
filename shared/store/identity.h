/* Whose file it is, by its first frame. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct store_identity {
    char *job_key;
    char *host;
};

/*
 * Reads the start of a file. Returns -ENODATA if that ends inside the first frame, and -EBADMSG if
 * it is anything but an undamaged frame 0 that names a job. Finish the identity even on failure.
 */
int store_identify(const uint8_t *bytes, size_t size, struct store_identity *identity);
void store_identity_finish(struct store_identity *identity);
