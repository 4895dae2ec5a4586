/* Remembers the name of each construct. */
#include "agent/openmp/sites.h"

#include "shared/util/hash.h"

#define SITE_COUNT (1U << SITE_BITS)
#define PROBES_MAX 64
#define CONSTRUCT_BITS 5

_Static_assert(OPENMP_CONSTRUCT_COUNT <= 1 << CONSTRUCT_BITS, "a construct fits in a key");

static struct site {
    _Atomic uint64_t key;
    _Atomic uint32_t era; /* In which the name is right. */
    _Atomic uint32_t name;
} sites[SITE_COUNT];

uint32_t sites_find(enum openmp_construct construct, uintptr_t address)
{
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    uint64_t key = (uint64_t)address << CONSTRUCT_BITS | construct;
    uint64_t hash = hash_mix(0, key);
    uint32_t era = (uint32_t)perfd_module_era();

    if (!address)
        return 0;
    for (uint64_t probe = hash; probe - hash < PROBES_MAX; probe++) {
        uint32_t index = probe % SITE_COUNT;
        struct site *site = &sites[index];
        uint64_t found = site->key;

        if (UNLIKELY(!found) && index && atomic_compare_exchange_strong(&site->key, &found, key))
            found = key;
        if (found != key)
            continue;
        /* Threads that race here all write the same. */
        if (UNLIKELY(site->era != era)) {
            site->name = perfd_module_openmp_name(construct, address);
            site->era = era;
        }
        return index;
    }
    if (!atomic_flag_test_and_set(&has_told))
        core_note(
            "A process has too many constructs; the later ones count as part of their callers");
    return 0;
}

uint32_t sites_name(uint32_t site)
{
    return sites[site].name;
}

uintptr_t sites_address(uint32_t site)
{
    return sites[site].key >> CONSTRUCT_BITS;
}

enum openmp_construct sites_construct(uint32_t site)
{
    return (enum openmp_construct)(sites[site].key & ((1 << CONSTRUCT_BITS) - 1));
}
