/* Turns the texts of NVTX ranges into region names, of which it makes only a bounded number. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

/* With its null byte. Longer texts are cut. */
#define LABEL_SIZE_MAX 1024

/* `domain` is null for the default one. Returns a region's id. */
uint32_t labels_name(const char *domain, const char *text);

/* Both fill a buffer of LABEL_SIZE_MAX bytes. The first returns the length. */
size_t labels_join(char *buffer, const char *domain, const char *text, size_t length);
/* Returns the buffer, in UTF-8 whatever the locale; or null for null. */
const char *labels_narrow(char *buffer, const wchar_t *text);
