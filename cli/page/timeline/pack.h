/*
 * Packs slices and messages as text that needs no escapes, at a few characters each.
 *
 * A number is any count of leading digits, the most significant first, and then one last digit. The
 * two kinds have alphabets of their own. assets/timeline_data.js unpacks what is written here.
 */
#pragma once

#include "cli/page/timeline/chart.h"

#define PACK_LAST_DIGITS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+_"
#define PACK_LEADING_DIGITS "!#$%()*,-.:;=?@[]^`{|}~"

/* What the times of a merged slice are rounded to. */
uint64_t pack_unit_ns(const struct pool *pool);

/* These sort what they pack, and return allocated text. */
char *pack_strip(struct strip *strip);
char *pack_messages(struct chart *chart);
