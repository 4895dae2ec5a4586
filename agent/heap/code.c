/*
 * Learns each return address once. It finds the objects through /proc, since the loader's list has
 * a lock that malloc must not wait for.
 */
#include "agent/heap/code.h"

#include <elf.h>
#include <errno.h>
#include <link.h>

#include "agent/allocations.h"
#include "agent/heap/room.h"
#include "agent/system.h"

#define OBJECTS_MAX 2048
#define NO_OBJECT OBJECTS_MAX
/* An object's first mapping, with its header, is at most this far before its code. */
#define MAPPINGS_BACK_MAX 8
#define HEADER_BYTES 4096

/* In place of an address. */
enum {
    ENTRY_UNUSED,
    ENTRY_RETIRED,
    ENTRY_TAKEN,
};

/* A mapping of code. */
struct code_object {
    _Atomic uintptr_t start; /* Written last. */
    uintptr_t end;
    const Elf64_Ehdr *header; /* Null for code that has none, like the next. */
    const uint8_t *frames;    /* Its .eh_frame_hdr. */
    uint64_t fingerprint;
};

struct code code;

static struct code_object objects[OBJECTS_MAX];
static _Atomic uint32_t site_count;

bool code_start(uint32_t capacity)
{
    if (!code.sites) {
        code.mask = capacity - 1;
        code.sites = room_map(capacity * sizeof(struct call_site));
    }
    return code.sites;
}

static bool take_entry(_Atomic uintptr_t *entry)
{
    uintptr_t old = *entry;

    return old <= ENTRY_RETIRED && atomic_compare_exchange_strong(entry, &old, ENTRY_TAKEN);
}

/* Returns a hash of the ELF and program headers there, or 0 if there are none. */
static uint64_t take_fingerprint(const Elf64_Ehdr *header)
{
    if (!room_is_readable((uintptr_t)header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff > HEADER_BYTES)
        return 0;

    size_t bytes = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    return bytes <= HEADER_BYTES ? hash_bytes(header, bytes) | 1 : 0;
}

static void copy_mapping(void *copy, const struct system_mapping *mapping)
{
    *(struct system_mapping *)copy = *mapping;
}

static struct system_mapping find_mapping(uintptr_t address)
{
    struct system_mapping mapping = {0};

    system_find_mapping(address, copy_mapping, &mapping);
    return mapping;
}

/* Returns the object's .eh_frame_hdr, if the loader has mapped it around that address. */
static const uint8_t *find_frames(const Elf64_Ehdr *header, uintptr_t address)
{
    const Elf64_Phdr *parts = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    const uint8_t *base = NULL;
    const uint8_t *frames = NULL;
    bool holds_address = false;
    bool has_base = false;

    for (const Elf64_Phdr *part = parts; part < parts + header->e_phnum; part++) {
        if (part->p_type == PT_LOAD && !has_base) {
            base = (const uint8_t *)((uintptr_t)header + part->p_offset - part->p_vaddr);
            has_base = true;
        }
        if (part->p_type == PT_LOAD)
            holds_address |= address - ((uintptr_t)base + part->p_vaddr) < part->p_memsz;
        else if (part->p_type == PT_GNU_EH_FRAME && has_base)
            frames = (const uint8_t *)((uintptr_t)base + part->p_vaddr);
    }
    return holds_address && room_is_readable((uintptr_t)frames) ? frames : NULL;
}

static void describe(struct code_object *object, struct system_mapping mapping, uintptr_t address)
{
    uint64_t inode = mapping.inode;

    object->end = mapping.end;
    for (int i = 0; i < MAPPINGS_BACK_MAX && mapping.offset && mapping.inode == inode; i++)
        mapping = find_mapping(mapping.start - 1);

    const Elf64_Ehdr *header = (const Elf64_Ehdr *)mapping.start;
    object->fingerprint = inode && mapping.inode == inode ? take_fingerprint(header) : 0;
    object->header = object->fingerprint ? header : NULL;
    object->frames = object->fingerprint ? find_frames(header, address) : NULL;
}

/* Returns whether the object is still there, and else forgets its addresses. */
static bool check_object(uint32_t index)
{
    struct code_object *object = &objects[index];
    uintptr_t start = object->start;

    if (start <= ENTRY_TAKEN)
        return false;
    if (!object->header || take_fingerprint(object->header) == object->fingerprint)
        return true;
    if (!atomic_compare_exchange_strong(&object->start, &start, ENTRY_TAKEN))
        return false;
    for (struct call_site *site = code.sites; site <= code.sites + code.mask; site++) {
        if (site->address > ENTRY_TAKEN && site->object == index)
            site->address = ENTRY_RETIRED;
    }
    code.era++;
    object->start = ENTRY_RETIRED;
    return false;
}

/* The C library unloads some objects of its own with no call of dlclose, so each use is checked. */
static uint32_t find_object(uintptr_t address)
{
    for (uint32_t i = 0; i < OBJECTS_MAX && objects[i].start != ENTRY_UNUSED; i++) {
        uintptr_t start = objects[i].start;

        if (start > ENTRY_TAKEN && address >= start && address < objects[i].end && check_object(i))
            return i;
    }

    struct system_mapping mapping = find_mapping(address);
    for (uint32_t i = 0; i < OBJECTS_MAX && mapping.start; i++) {
        if (take_entry(&objects[i].start)) {
            describe(&objects[i], mapping, address);
            objects[i].start = mapping.start;
            return i;
        }
    }
    return NO_OBJECT;
}

/* Two threads may add the same address, which does no harm. */
static const struct call_site *add_site(struct call_site *site, uintptr_t address)
{
    int saved_errno = errno;
    uintptr_t call = address - 1;

    site->object = find_object(call);

    const uint8_t *frames = site->object == NO_OBJECT ? NULL : objects[site->object].frames;
    site->step = frames ? cfi_find_step(frames, call) : (struct step){0};
    site->name = perfd_module_heap_name(call);
    atomic_store_explicit(&site->address, address, memory_order_release);
    errno = saved_errno;
    return site;
}

const struct call_site *code_find_slowly(uintptr_t address)
{
    static const struct call_site other = {.name = NAME_OTHER};
    struct call_site *vacant = NULL;

    for (uint32_t probe = 0; probe <= code.mask; probe++) {
        struct call_site *site = code_slot(address, probe);
        uintptr_t found = site->address;

        if (found == address)
            return site;
        if (found == ENTRY_RETIRED && !vacant)
            vacant = site;
        if (found != ENTRY_UNUSED)
            continue;
        if (vacant && take_entry(&vacant->address))
            return add_site(vacant, address);
        if (site_count > code.mask / 2)
            break;
        if (take_entry(&site->address)) {
            site_count++;
            return add_site(site, address);
        }
    }
    return &other;
}

static int check_objects(UNUSED struct dl_phdr_info *first, UNUSED size_t size,
                         UNUSED void *context)
{
    for (uint32_t i = 0; i < OBJECTS_MAX && objects[i].start != ENTRY_UNUSED; i++)
        check_object(i);
    return 1;
}

/* Under the loader's lock, no other thread's dlclose can unmap a header while it is being read. */
void code_forget_unloaded(void)
{
    dl_iterate_phdr(check_objects, NULL);
}
