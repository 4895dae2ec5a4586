/* The notes on JIT code. Each is worded so that it stands for all processes. */
#include "daemon/jit/advice.h"

#include <string.h>

#include "daemon/recorder.h"
#include "shared/util/python.h"

/* Less than this much of a program's CPU time is not worth a note. */
#define TIME_MIN_NS (100 * NS_PER_MS)
#define SHARE_DIVISOR 10

#define note(recorder, ...) recorder_note(recorder, source_name(SOURCE_SAMPLE), __VA_ARGS__)

static bool matters(const struct recorder *recorder, const struct jit_program *program,
                    uint64_t samples)
{
    return samples * NS_PER_S > TIME_MIN_NS * recorder->options->rate_hz &&
           samples >= program->samples / SHARE_DIVISOR;
}

static void advise_on_python(struct recorder *recorder, const struct jit_program *program)
{
    const char *version = strstr(basename(binary_path(program->interpreter)), "python3.");
    long minor = version ? strtol(version + strlen("python3."), NULL, 10) : PYTHON_MAP_MINOR_MIN;

    if (minor < PYTHON_MAP_MINOR_MIN)
        note(recorder,
             "Python 3.%ld shows as its interpreter's C functions; 3.%d or later names "
             "its own",
             minor, PYTHON_MAP_MINOR_MIN);
    else if (recorder->options->python_map_refusal)
        note(recorder,
             "Python's functions have no names, since %s; " PYTHON_MAP_VARIABLE
             "=1 names them regardless",
             recorder->options->python_map_refusal);
    else
        note(recorder, "Python's functions have no names; start it with " PYTHON_MAP_VARIABLE
                       "=1, or with `-X perf`");
}

static void advise_on_names(struct recorder *recorder, const struct jit_program *program)
{
    if (program->map_refusal)
        note(recorder, "JIT code has no names, since its /tmp/perf-PID.map %s; remove such files",
             program->map_refusal);
    else if (program->runtime == RUNTIME_JAVA && program->map)
        note(recorder, "some Java code is not in its map; run `jcmd PID Compiler.perfmap` shortly "
                       "before the recording ends");
    else if (program->runtime == RUNTIME_JAVA)
        note(recorder, "Java's methods have no names; start Java 17 or later with "
                       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                       "-XX:+PreserveFramePointer, or run `jcmd PID Compiler.perfmap` while "
                       "recording");
    else if (program->runtime == RUNTIME_NODE && !program->map)
        note(recorder, "Node's functions have no names; start it with --perf-basic-prof");
    else
        note(recorder, "[jit] is generated code with no name; have its runtime list it in "
                       "/tmp/perf-PID.map");
}

void jit_advise(struct recorder *recorder, const struct jit_program *program)
{
    struct map_file_health health = {0};

    if (program->map)
        health = map_file_health(program->map);
    if (health.is_capped)
        note(recorder, "a perf map is too large, so its later lines name nothing");
    if (health.malformed_lines)
        note(recorder, "a perf map has lines that are not `START SIZE NAME`; they were skipped");

    if (matters(recorder, program, program->unnamed_samples))
        advise_on_names(recorder, program);
    else if (program->runtime == RUNTIME_JAVA && program->map && !program->keeps_frame_pointers)
        note(recorder, "Java's methods have no callers; start it with -XX:+PreserveFramePointer");

    if (!matters(recorder, program, program->interpreter_samples))
        return;
    if (program->map_refusal)
        advise_on_names(recorder, program);
    else if (!program->map)
        advise_on_python(recorder, program);
}

void jit_own_up_to_python_map(struct recorder *recorder)
{
    note(recorder, "perfd turned on Python's perf map, which slows Python's calls and limits very "
                   "deep recursion; " PYTHON_MAP_VARIABLE "=0 leaves it off");
}
