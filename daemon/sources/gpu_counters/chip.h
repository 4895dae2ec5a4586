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
    char unit[64];
    const char *description;
    CUpti_MetricType type;
};

/* Fails for a chip from before PM sampling, which a recent CUPTI does not even know. */
int chip_check_age(const char *name, struct error *error);

/* Set `name` and `availability` first. */
int chip_open(struct chip *chip, struct error *error);
void chip_close(struct chip *chip);

/* Takes a whole name. Returns false if the chip lacks it. */
bool chip_describe(const struct chip *chip, const char *metric, struct metric_facts *facts);

/*
 * Returns how many passes these metrics need together, or 0 if one is not the whole name of a
 * metric of this chip. `config`, if it is not null, gets the image that asks a device for them.
 */
size_t chip_schedule(const struct chip *chip, const char **metrics, size_t count,
                     cupti_image *config);

/* Does a value count events in its sample, so that those of several samples add up? */
bool metric_is_amount(const char *metric);
