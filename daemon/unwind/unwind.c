/* Walks a stack, and caches the rule for each address that it meets. */
#include "daemon/unwind/unwind.h"

#include "daemon/unwind/rule_table.h"
#include "daemon/unwind/step.h"
#include "shared/util/macros.h"
#include "shared/util/map.h"
#include "shared/util/memory.h"

/* Past one of these, the cache starts afresh. */
#define RULES_MAX 90000
#define ROWS_MAX 4000
#define TABLE_MEMORY_MAX (256 * MIB)

struct rule_key {
    uint64_t offset;
    uint32_t binary;
    uint32_t is_return;
};

struct unwinder {
    struct map rule_numbers; /* From struct rule_key to an index in `rules`, plus 1. */
    ARRAY(struct rule) rules;
    size_t row_count;
    ARRAY(struct rule_table *) tables; /* By the binary's index. */
    size_t table_memory;
};

struct unwinder *unwinder_create(void)
{
    return memory_new(1, sizeof(struct unwinder));
}

static void forget_rules(struct unwinder *unwinder)
{
    array_for_each(rule, &unwinder->rules)
        free(rule->row);
    array_finish(&unwinder->rules);
    map_finish(&unwinder->rule_numbers);
    unwinder->row_count = 0;
}

static void forget_tables(struct unwinder *unwinder)
{
    forget_rules(unwinder);
    array_for_each(table, &unwinder->tables)
        rule_table_destroy(*table);
    array_finish(&unwinder->tables);
    unwinder->table_memory = 0;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    forget_tables(unwinder);
    free(unwinder);
}

static const struct rule *add_rule(struct unwinder *unwinder, const struct binary *binary,
                                   const struct rule_key *key)
{
    if (unwinder->table_memory > TABLE_MEMORY_MAX)
        forget_tables(unwinder);
    if (unwinder->rules.count >= RULES_MAX || unwinder->row_count >= ROWS_MAX)
        forget_rules(unwinder);

    struct rule_table **table = array_at(&unwinder->tables, binary->index);
    if (*table)
        unwinder->table_memory -= rule_table_memory(*table);
    else
        *table = rule_table_create(binary);

    struct rule *rule = array_push(&unwinder->rules);
    *rule = rule_table_compile(*table, key->offset, key->is_return);
    unwinder->table_memory += rule_table_memory(*table);
    unwinder->row_count += rule->row != NULL;
    map_put(&unwinder->rule_numbers, key, sizeof(*key))->number = unwinder->rules.count;
    return rule;
}

/* The location is that of the next instruction. The rule lasts until the next call. */
static const struct rule *find_rule(struct unwinder *unwinder, struct code_location location,
                                    bool is_return)
{
    static const struct rule none = {.kind = RULE_NONE};
    static const struct rule not_caller = {.kind = RULE_NOT_CALLER};
    const struct binary *binary = location.binary;

    if (!binary)
        return is_return ? &not_caller : &none;
    if (!binary->file || binary->file->class == BINARY_FOREIGN)
        return &none;

    struct rule_key key = {location.offset, binary->index, is_return};
    uint64_t number = map_get(&unwinder->rule_numbers, &key, sizeof(key)).number;
    return LIKELY(number) ? &unwinder->rules.items[number - 1] : add_rule(unwinder, binary, &key);
}

void unwind_input_from_pointers(struct unwind_input *input, uint64_t stack_pointer,
                                uint64_t program_counter)
{
    input->registers.values[processor.stack_pointer] = stack_pointer;
    input->registers.values[processor.program_counter] = program_counter;
    input->unknown =
        ~(REGISTER_BIT(processor.stack_pointer) | REGISTER_BIT(processor.program_counter));
}

void unwind(struct unwinder *unwinder, const struct address_space *space,
            const struct unwind_input *input, struct unwind_result *result)
{
    struct frame frame = {
        .registers = input->registers,
        .known = (REGISTER_BIT(processor.program_counter + 1) - 1) & ~input->unknown,
        .is_interrupted = true,
        .stack = input->stack,
        .stack_address = unwind_stack_pointer(&input->registers),
        .stack_size = input->stack_size,
    };
    const struct rule *rule;

    result->count = 0;
    do {
        bool is_return = !frame.is_interrupted;
        uint64_t address = frame.registers.values[processor.program_counter];
        struct code_location location = address_space_locate(space, address);

        rule = find_rule(unwinder, location, is_return);
        if (rule->kind == RULE_NOT_CALLER)
            break;
        if (is_return && rule->kind != RULE_SIGNAL && rule->kind != RULE_COROUTINE)
            location.offset--;
        if (rule->kind == RULE_NONE && input->guide)
            rule = input->guide->find_rule(input->guide, &frame, &location);
        result->frames[result->count++] = location;
    } while (result->count < UNWIND_DEPTH_MAX && step_to_caller(&frame, rule));
    result->cut = rule->kind != RULE_OUTERMOST && rule->kind != RULE_COROUTINE;
}
