/* Open MPI's fork agent: a command that it puts in front of each rank, on every node. */
#pragma once

#include "cli/launch/syntax.h"
#include "shared/util/text.h"

/*
 * Has bash run `script` for each rank, with the user's own agent and the rank's command as its
 * arguments. It sets variables, and changes the words of the command that name an agent.
 */
void fork_agent_export(const char *script, const struct launch_line *line, text_list *command);
