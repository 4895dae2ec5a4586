/* Stands in the place of the decoder, in a build without Zydis. */
#include "daemon/sources/probe/code.h"
#include "shared/util/macros.h"

const char *const code_absence = "calls are counted and not timed, which needs x86-64 and a perfd "
                                 "that is built with -Dzydis";

size_t code_entry_offset(UNUSED const uint8_t *code, UNUSED size_t size)
{
    return 0;
}

bool code_find_exits(UNUSED const uint8_t *code, UNUSED size_t size, UNUSED uint64_t address,
                     UNUSED code_exit_list *exits)
{
    return false;
}
