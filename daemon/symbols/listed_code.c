/* .eh_frame, which stripping leaves alone, tells where nearly every function starts and ends. */
#include "daemon/symbols/listed_code.h"

#include "daemon/symbols/extents.h"
#include "daemon/symbols/symbol_table.h"

/* Assembler has a few labels inside its functions. Another build has many. */
#define EXACT_PER_ASTRAY_MIN 50

/* Returns 0 if the address is not in code. */
static uint64_t find_segment_end(const struct elf_file *binary, uint64_t address)
{
    array_for_each(segment, &binary->code) {
        if (address - segment->p_vaddr < segment->p_memsz)
            return segment->p_vaddr + segment->p_memsz;
    }
    return 0;
}

/* A size of 0 is an unknown one. */
static bool fits(const span_list *functions, struct elf_file *binary)
{
    span_list extents = {0};
    size_t in_code = 0;
    size_t exact = 0;
    size_t astray = 0;

    extents_read(&extents, binary);
    array_for_each(function, functions) {
        const struct span *extent = spans_find(&extents, function->start);
        bool is_exact = extent && extent->start == function->start &&
                        (!function->size || function->size == extent->size);

        in_code += find_segment_end(binary, function->start) != 0;
        exact += is_exact;
        astray += extent && !is_exact;
    }
    array_finish(&extents);
    return 2 * in_code >= functions->count && astray * EXACT_PER_ASTRAY_MIN <= exact;
}

bool listed_code_fits(const struct listing *listing, struct elf_file *binary)
{
    span_list functions = {0};

    array_for_each(function, &listing->functions)
        *array_push(&functions) = (struct span){.start = function->address, .size = function->size};

    bool does_fit = fits(&functions, binary);
    array_finish(&functions);
    return does_fit;
}

bool listed_code_fits_debug_file(struct elf_file *debug, struct elf_file *binary)
{
    struct symbol_table table;

    symbol_table_init(&table, debug, NULL, NULL);

    bool does_fit = fits(&table.spans, binary);
    symbol_table_finish(&table);
    return does_fit;
}

void listed_code_place(const struct listing *listing, struct elf_file *binary, span_list *spans)
{
    const struct listed_function *functions = listing->functions.items;
    span_list extents = {0};
    size_t next_function = 0;
    size_t next_extent = 0;

    extents_read(&extents, binary);
    for (size_t index = 0; index < listing->functions.count; index++) {
        uint64_t start = functions[index].address;
        uint64_t end = find_segment_end(binary, start);
        const struct span *extent = spans_find(&extents, start);

        while (next_function < listing->functions.count &&
               functions[next_function].address <= start)
            next_function++;
        while (next_extent < extents.count && extents.items[next_extent].start <= start)
            next_extent++;
        if (next_function < listing->functions.count)
            end = MIN(end, functions[next_function].address);
        if (next_extent < extents.count)
            end = MIN(end, extents.items[next_extent].start);
        if (!end || (extent && extent->start != start))
            continue;

        /* With neither size nor extent, it reaches to whatever is known to start next. */
        uint64_t size = extent ? extent->size : end - start;
        spans_add(spans, start, functions[index].size ?: size, (uint32_t)index);
    }
    array_finish(&extents);
}
