/* One binary's call-frame information, from which rules are compiled. */
#pragma once

#include "daemon/symbols/binary_private.h"
#include "daemon/unwind/rule.h"

struct rule_table;

/* The binary must have content, and be for this processor. */
struct rule_table *rule_table_create(const struct binary *binary);
void rule_table_destroy(struct rule_table *table);
size_t rule_table_memory(const struct rule_table *table);

/*
 * `offset` is that of the next instruction, which `is_return` says a callee will return to. The
 * caller frees the rule's `row`, before it destroys the table.
 */
struct rule rule_table_compile(struct rule_table *table, uint64_t offset, bool is_return);
