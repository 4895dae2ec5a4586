/* What ps, pgrep and killall see of a process that was forked and runs no new program. */
#pragma once

/*
 * Sets the process's name, and writes it over the command line up to `kept`, which is one of argv's
 * strings, or null to cover them all. What is covered is lost to this process too.
 */
void title_set(const char *name, const char *kept);
