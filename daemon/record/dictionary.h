/* Gives ids to modules, sites, call paths and stacks, within caps, and has them named. */
#pragma once

#include "daemon/options.h"
#include "daemon/record/inlined.h"
#include "daemon/record/ledger.h"
#include "daemon/symbols/namer.h"
#include "daemon/unwind/unwind.h"
#include "shared/segment/openmp.h"

enum special_site {
    SITE_OTHER = 1,
    SITE_NO_PATH,
    SITE_SWITCHED,
    SITE_CUT,
    SITE_UNKNOWN,
    SITE_NULL,
    SITE_KERNEL,
};

/* A frame of the last sample's stack, and the id of the stack that ends in it. */
struct trail_frame {
    struct code_location location;
    uint32_t parent;
    uint32_t stack;
};

struct dictionary {
    struct ledger *ledger;
    const struct daemon_options *options;
    struct namer *namer;
    ARRAY(uint32_t) modules;   /* By the binary's index. */
    ARRAY(bool) awaited_sites; /* By id: its name has been asked for, and has not come. */
    size_t awaited_count;
    size_t extra_stack_count;       /* See dictionary_extra_stack(). */
    ARRAY(uint32_t) unjudged_paths; /* The filters need their names. */
    struct inlined_sites inlined;
    /* Outermost first. The next sample mostly has the same callers, and need not look them up. */
    struct trail_frame trail[UNWIND_DEPTH_MAX];
};

void dictionary_init(struct dictionary *dictionary, struct ledger *ledger,
                     const struct daemon_options *options);
void dictionary_finish(struct dictionary *dictionary);

/* Takes in the names that are ready, after waiting this long for all of them. */
void dictionary_collect_names(struct dictionary *dictionary, uint64_t timeout_ns);

/* `unit` may be null. Past the cap, both give SITE_OTHER. */
uint32_t dictionary_named_site(struct dictionary *dictionary, Perfd__V1__Site__Kind kind,
                               const char *name, const char *unit);
uint32_t dictionary_located_site(struct dictionary *dictionary, Perfd__V1__Site__Kind kind,
                                 struct code_location location);
uint32_t dictionary_construct_site(struct dictionary *dictionary, enum openmp_construct construct,
                                   struct code_location location);
/* A sampled site that the caller names, for a location that has none. Null past the cap. */
Perfd__V1__Site *dictionary_bare_site(struct dictionary *dictionary, struct code_location location);

/* Do --include and --exclude leave this name out? */
bool dictionary_filters_out(const struct dictionary *dictionary, const char *name);

/* Past the cap, a new path is given up for the site alone under "(no path)". */
uint32_t dictionary_path(struct dictionary *dictionary, uint32_t parent, uint32_t site);
uint32_t dictionary_path_with_caller(struct dictionary *dictionary, uint32_t parent, uint32_t site,
                                     uint32_t caller);
bool dictionary_path_is_hidden(const struct dictionary *dictionary, uint32_t path);

/* Past the cap, a new stack is cut to its innermost frame. */
uint32_t dictionary_stack(struct dictionary *dictionary, const struct unwind_result *unwound);
/* The same outside the cap, so that it takes no room from samples. The caller has its own cap. */
uint32_t dictionary_extra_stack(struct dictionary *dictionary, const struct unwind_result *unwound);
/* The stack's innermost frame under "(cut)". With no room for it, or for 0, that is "(other)". */
uint32_t dictionary_cut_stack(struct dictionary *dictionary, uint32_t stack);
/* A stack that ends in one of perfd's own frames. */
uint32_t dictionary_special_stack(struct dictionary *dictionary, uint32_t parent,
                                  enum special_site site);
