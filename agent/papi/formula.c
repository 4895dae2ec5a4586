/* The arithmetic by which PAPI derives a preset from native events. */
#include "agent/papi/formula.h"

#include <stdlib.h>
#include <string.h>

#include "shared/segment/counters.h"

#define DEPTH_MAX 32

/* A constant, or a sum of events. */
struct operand {
    bool has_events;
    double constant;
    double factors[COUNTER_TERMS_MAX];
};

static void scale(struct operand *operand, double factor)
{
    operand->constant *= factor;
    for (size_t i = 0; i < COUNTER_TERMS_MAX; i++)
        operand->factors[i] *= factor;
}

static bool apply(char sign, struct operand *left, struct operand right)
{
    if (sign == '+' || sign == '-') {
        scale(&right, sign == '-' ? -1 : 1);
        left->has_events |= right.has_events;
        left->constant += right.constant;
        for (size_t i = 0; i < COUNTER_TERMS_MAX; i++)
            left->factors[i] += right.factors[i];
    } else if (sign == '*' && !left->has_events) {
        scale(&right, left->constant);
        *left = right;
    } else if (sign == '*' && !right.has_events) {
        scale(left, right.constant);
    } else if (sign == '/' && !right.has_events && right.constant != 0) {
        scale(left, 1 / right.constant);
    } else {
        return false;
    }
    return true;
}

/* As in "N0|N1|4|*|+|", where N1 is the second event. */
static bool evaluate(const char *postfix, size_t count, double *factors)
{
    struct operand stack[DEPTH_MAX];
    size_t depth = 0;

    for (const char *word = postfix; *(word += strspn(word, "| ")); word += strcspn(word, "|")) {
        bool is_event = *word == 'N';
        char *end;

        if (strchr("+-*/", *word)) {
            if (depth < 2 || !apply(*word, &stack[depth - 2], stack[depth - 1]))
                return false;
            depth--;
            continue;
        }

        unsigned long number = strtoul(word + is_event, &end, 10);
        if (end == word + is_event || (*end && *end != '|') || depth == DEPTH_MAX ||
            (is_event && number >= count))
            return false;
        stack[depth] = (struct operand){is_event, .constant = is_event ? 0 : (double)number};
        if (is_event)
            stack[depth].factors[number] = 1;
        depth++;
    }
    if (depth != 1 || stack[0].constant != 0)
        return false;
    memcpy(factors, stack[0].factors, count * sizeof(*factors));
    return true;
}

bool formula_find_factors(const char *derived, const char *postfix, size_t count, double *factors)
{
    bool subtracts = strcmp(derived, "DERIVED_SUB") == 0;

    if (count == 0 || count > COUNTER_TERMS_MAX)
        return false;
    /* PAPI turns an infix formula into a postfix one as it reads it. */
    if (strcmp(derived, "DERIVED_POSTFIX") == 0 || strcmp(derived, "DERIVED_INFIX") == 0)
        return evaluate(postfix, count, factors);
    for (size_t i = 0; i < count; i++)
        factors[i] = subtracts && i > 0 ? -1 : 1;
    return subtracts || strcmp(derived, "DERIVED_ADD") == 0 ||
           (count == 1 && strcmp(derived, "NOT_DERIVED") == 0);
}
