/* One kind of GPU, as CUPTI's host interface knows it. None of this needs a device. */
#pragma once

#include "daemon/sources/gpu_counters/api.h"
#include "shared/util/text.h"

typedef ARRAY(uint8_t) cupti_image;

/* CUPTI keeps pointers to what it is given, so the name and the images must outlive it. */
struct chip {
    const char *name;
    cupti_image availability; /* Empty with no device at hand. */
    CUpti_Profiler_Host_Object *host;
};

struct metric_facts {
    const char *unit;
    const char *description;
    CUpti_MetricType type;
};

/* Set `name` and `availability` first. */
int chip_open(struct chip *chip, struct error *error);
void chip_close(struct chip *chip);

/* Returns false if the chip lacks it. The name may be without its ending. */
bool chip_describe(const struct chip *chip, const char *metric, struct metric_facts *facts);

/*
 * Returns how many passes these metrics need together, or 0 if one is not the whole name of a
 * metric of this chip. `config`, if it is not null, gets the image that asks a device for them.
 */
size_t chip_schedule(const struct chip *chip, const char **metrics, size_t count,
                     cupti_image *config);

/* Does a value count events in its sample, so that those of several samples add up? */
bool metric_is_amount(const char *metric);
