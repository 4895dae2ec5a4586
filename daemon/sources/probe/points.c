/*
 * A function may return from code that it jumps to: a part that the compiler has moved away, or the
 * target of a tail call. So those returns get probes too, and the stack pointer tells whose they
 * are.
 */
#include "daemon/sources/probe/points.h"

#include "daemon/sources/probe/code.h"
#include "daemon/symbols/extents.h"
#include "daemon/symbols/machine.h"
#include "shared/util/memory.h"

#define BODIES_MAX 32
#define BODY_SIZE_MAX (16 * MIB)

/* The code that one function's calls may end in. The first is its own. */
struct walk {
    struct span bodies[BODIES_MAX];
    size_t count;
    uint32_t site;
};

static void add_point(struct point_finder *finder, uint64_t address, uint32_t site, uint32_t roles)
{
    union map_value *value = map_put(&finder->points, &address, sizeof(address));
    union probe_cookie cookie = {.number = value->number};

    if (!(cookie.roles & PROBE_ENTRY))
        cookie.site = site;
    cookie.roles |= roles;
    value->number = cookie.number;
}

static void read_slots(struct point_finder *finder, Elf *elf, Elf_Scn *section, uint32_t link)
{
    Elf_Scn *symbol_section = elf_getscn(elf, link);
    Elf_Data *symbols = symbol_section ? elf_file_section_data(symbol_section) : NULL;
    Elf_Data *relocations = elf_file_section_data(section);
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (int index = 0; symbols && gelf_getrela(relocations, index, &relocation); index++) {
        if (machine_fills_slot(GELF_R_TYPE(relocation.r_info)) &&
            gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            map_put(&finder->slots, &relocation.r_offset, sizeof(relocation.r_offset))->number =
                symbol.st_value;
    }
}

static void read_tables(struct point_finder *finder)
{
    Elf *elf = elf_file_begin(finder->file);
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            read_slots(finder, elf, section, header.sh_link);
    }
    elf_end(elf);
    extents_read(&finder->extents, finder->file);
    finder->has_tables = true;
}

static void follow(struct point_finder *finder, struct walk *walk, const struct code_exit *jump)
{
    uint8_t code[MACHINE_CODE_SIZE] = {0};
    uint64_t target = jump->target;
    uint64_t slot = target;

    if (!finder->has_tables)
        read_tables(finder);
    if (jump->kind == CODE_JUMP_BY_SLOT ||
        (elf_file_read_code(finder->file, target, code, sizeof(code)) &&
         machine_decode_plt_entry(code, target, &slot)))
        target = map_get(&finder->slots, &slot, sizeof(slot)).number;

    const struct span *body =
        spans_find(&finder->symbols->spans, target) ?: spans_find(&finder->extents, target);
    if (!body)
        return;

    uint64_t entry = target + code_entry_offset(code, elf_file_read_code(finder->file, target, code,
                                                                         sizeof(code)));
    map_put(&finder->tail_targets, &entry, sizeof(entry))->number = true;
    for (size_t i = 0; i < walk->count; i++) {
        if (walk->bodies[i].start == body->start)
            return;
    }
    if (walk->count < BODIES_MAX)
        walk->bodies[walk->count++] = *body;
}

/* Returns false if the body cannot be decoded. */
static bool add_exits(struct point_finder *finder, struct walk *walk, const struct span *body)
{
    if (body->size > BODY_SIZE_MAX)
        return false;

    uint8_t *code = memory_new(body->size, 1);
    code_exit_list exits = {0};
    bool is_sound = elf_file_read_code(finder->file, body->start, code, body->size) == body->size &&
                    code_find_exits(code, body->size, body->start, &exits);

    for (size_t i = 0; is_sound && i < exits.count; i++) {
        const struct code_exit *exit = &exits.items[i];

        if (exit->kind == CODE_RETURN) {
            add_point(finder, exit->address, walk->site, PROBE_RETURN);
        } else if (exit->target - body->start >= body->size) {
            follow(finder, walk, exit);
        } else if (body == walk->bodies && exit->kind != CODE_JUMP_BY_SLOT) {
            add_point(finder, exit->address, walk->site, PROBE_JUMP_BACK);
            if (exit->kind == CODE_BRANCH && exit->next - body->start < body->size)
                add_point(finder, exit->next, walk->site, 0);
        }
    }
    array_finish(&exits);
    free(code);
    return is_sound;
}

void point_finder_add(struct point_finder *finder, const struct span *function, uint32_t site)
{
    struct walk walk = {{*function}, 1, site};
    uint8_t code[MACHINE_CODE_SIZE];
    size_t size =
        elf_file_read_code(finder->file, function->start, code, MIN(sizeof(code), function->size));

    if (!size)
        return;

    bool is_timed = add_exits(finder, &walk, walk.bodies);
    for (size_t i = 1; i < walk.count; i++)
        add_exits(finder, &walk, &walk.bodies[i]);
    add_point(finder, function->start + code_entry_offset(code, size), site,
              PROBE_ENTRY | (is_timed ? PROBE_TIMED : 0));
}

void point_finder_finish(struct point_finder *finder, probe_point_list *points)
{
    map_for_each(entry, &finder->points) {
        union probe_cookie cookie = {.number = entry->value.number};
        const uint64_t *address = map_entry_key(entry);
        struct probe_point point = {.site = cookie.site, .roles = cookie.roles};

        if (map_get(&finder->tail_targets, address, sizeof(*address)).number)
            point.roles |= PROBE_TAIL_TARGET;
        if (elf_file_offset(finder->file, *address, &point.offset))
            array_append(points, point);
    }
    map_finish(&finder->points);
    map_finish(&finder->tail_targets);
    map_finish(&finder->slots);
    array_finish(&finder->extents);
}
