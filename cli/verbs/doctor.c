/* perfd doctor: what works on this machine, and how to turn on the rest. */
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/export/otf2/entry.h"
#include "cli/launch/counters.h"
#include "cli/launch/cuda.h"
#include "cli/launch/libraries.h"
#include "cli/verbs/verbs.h"
#include "daemon/daemon.h"
#include "daemon/sinks/link.h"
#include "shared/util/file.h"
#include "shared/util/kernel.h"

#define PERF_LOCK_FILE "/proc/sys/kernel/perf_event_mlock_kb"
#define CLOCK_FILE "/sys/devices/system/clocksource/clocksource0/available_clocksource"

/* The kernel's default allowance for each CPU, which sample buffers are sized to fit. */
#define PERF_LOCK_DEFAULT_KIB 516

static const char *const state_names[] = {
    [SOURCE_OFF] = "off",
    [SOURCE_ON] = "ok",
    [SOURCE_FALLBACK] = "limited",
};

/* Prints one line, and frees the text. */
static void tell(const char *subject, enum source_state state, char *text)
{
    char *printable = text_escape(text, TEXT_PRINTABLE);

    printf("%-14s %-8s %s\n", subject, state_names[state], printable);
    free(printable);
    free(text);
}

static void check_source(const char *subject, enum source_state (*probe)(struct error *reason),
                         const char *how)
{
    struct error reason = {""};
    enum source_state state = probe(&reason);

    tell(subject, state, text_copy(state == SOURCE_ON ? how : reason.text));
}

static void check_paranoia(void)
{
    const char *subject = "perf_event";
    long level;

    if (!kernel_read_setting(KERNEL_PARANOID_FILE, &level))
        tell(subject, SOURCE_OFF, text_copy("this kernel was built without CONFIG_PERF_EVENTS"));
    else if (level <= 2 || geteuid() == 0)
        tell(subject, SOURCE_ON, text_format("perf_event_paranoid is %ld", level));
    else
        tell(subject, SOURCE_OFF,
             text_format("perf_event_paranoid is %ld; as root, run "
                         "`sysctl kernel.perf_event_paranoid=2`",
                         level));
}

static void check_ptrace(void)
{
    const char *subject = "ptrace";
    long scope;

    if (!kernel_read_setting(KERNEL_YAMA_FILE, &scope) || scope == 0)
        tell(subject, SOURCE_ON, text_copy("not restricted by Yama"));
    else if (scope <= 2 && geteuid() == 0)
        tell(subject, SOURCE_ON,
             text_format("Yama's ptrace_scope is %ld, which does not bind root", scope));
    else if (scope == 1)
        tell(subject, SOURCE_FALLBACK,
             text_copy("Yama's ptrace_scope is 1, so --inject is refused, and so are the stacks of "
                       "sleeping threads outside perfd-run; as root, set "
                       "kernel.yama.ptrace_scope=0"));
    else
        tell(subject, SOURCE_OFF,
             text_format("Yama's ptrace_scope is %ld, so sampling has no fallback and --inject is "
                         "refused; as root, set kernel.yama.ptrace_scope=0%s",
                         scope, scope > 2 ? " and reboot" : ""));
}

static void check_locked_memory(void)
{
    struct rlimit limit = {0};
    long per_cpu_kib;

    getrlimit(RLIMIT_MEMLOCK, &limit);
    kernel_read_setting(PERF_LOCK_FILE, &per_cpu_kib);
    if (limit.rlim_cur == RLIM_INFINITY) {
        tell("locked memory", SOURCE_ON, text_copy("no limit"));
        return;
    }

    /* The allowance is the user's, so a second job on the node has only its own limit to use. */
    uint64_t limit_kib = limit.rlim_cur / KIB;
    bool enough = per_cpu_kib >= PERF_LOCK_DEFAULT_KIB && limit_kib >= PERF_LOCK_DEFAULT_KIB;
    tell("locked memory", enough ? SOURCE_ON : SOURCE_FALLBACK,
         text_format("%ld KiB per CPU and %" PRIu64 " KiB more for sample buffers%s", per_cpu_kib,
                     limit_kib, enough ? "" : "; if samples are lost, raise `ulimit -l`"));
}

static void check_clock(void)
{
    char *sources = file_read(CLOCK_FILE, KIB, NULL);

    if (sources && (strstr(sources, "tsc ") || strstr(sources, "arch_sys_counter ")))
        tell("clock", SOURCE_ON, text_copy("events are timed by the processor's counter"));
    else
        tell("clock", SOURCE_FALLBACK,
             text_copy("the kernel does not trust the processor's counter, so events are timed by "
                       "the slower CLOCK_MONOTONIC; `dmesg | grep -i clocksource` says why"));
    free(sources);
}

static void check_mpi(const struct libraries *libraries, const char *subject, const char *option)
{
    char *module = text_format("mpi-%s.so", option);

    if (libraries_have(libraries, "mpi", LIBRARY_MPI) && libraries_have(libraries, "mpi", module))
        tell(subject, SOURCE_ON, libraries_find(libraries, "mpi", module));
    else
        tell(subject, SOURCE_OFF,
             text_format("%s is not installed; build perfd with that MPI's headers and "
                         "-D%s=enabled",
                         module, option));
    free(module);
}

static void check_cuda(const struct libraries *libraries)
{
    struct error finding;
    bool works = cuda_check_module(libraries, &finding) == 0 && cuda_probe(&finding) == 0;

    tell("CUDA", works ? SOURCE_ON : SOURCE_OFF, text_copy(finding.text));
}

static void check_module(const struct libraries *libraries, const char *name, enum source_id source,
                         const char *advice)
{
    struct error reason;
    bool works = libraries_check_source(libraries, source, &reason) == 0;

    tell(name, works ? SOURCE_ON : SOURCE_OFF, text_copy(works ? advice : reason.text));
}

static void check_libraries(void)
{
    struct libraries libraries;
    struct error error;

    if (libraries_init(&libraries, &error) < 0) {
        tell("agent", SOURCE_OFF, text_copy(error.text));
    } else {
        tell("agent", SOURCE_ON, text_format("%s/%s", libraries.core_folder, LIBRARY_CORE));
        check_mpi(&libraries, "Open MPI", "openmpi");
        check_mpi(&libraries, "MPICH", "mpich");
        check_cuda(&libraries);
        check_module(&libraries, "OpenMP", SOURCE_OPENMP, "through OMPT, or in front of libgomp");
        check_module(&libraries, "file I/O", SOURCE_IO, "turn it on with --with io");
        check_module(&libraries, "heap", SOURCE_HEAP, "turn it on with --with heap");
    }
    libraries_finish(&libraries);
}

static void check_counter(const struct papi_module *module, const char *subject, const char *event)
{
    struct counter_definition counter;

    module->define(event, &counter);
    if (counter.method == COUNTER_BY_PAPI)
        tell(subject, SOURCE_ON,
             text_format("through PAPI %d.%d; see `perfd list counters`", module->version[0],
                         module->version[1]));
    else if (counter.method == COUNTER_BY_KERNEL)
        tell(subject, SOURCE_FALLBACK,
             text_format("through libpfm and perf_event, since %s; a newer PAPI may know this "
                         "processor",
                         counter.reason));
    else
        tell(subject, SOURCE_OFF, text_copy(counter.reason));
}

static void check_counters(void)
{
    struct error error;
    const struct papi_module *module = counters_load_module(&error);

    if (!module) {
        tell("counters", SOURCE_OFF, text_copy(error.text));
        return;
    }
    check_counter(module, "counters", "perf::PAGE-FAULTS");
    check_counter(module, "CPU counters", "PAPI_TOT_CYC");
}

static void check_link(const char *subject, const struct link_type *type)
{
    struct error reason;

    if (type->is_absent && type->check(&(struct net_options){0}, &reason) < 0)
        tell(subject, SOURCE_OFF, text_copy(reason.text));
    else
        tell(subject, SOURCE_ON,
             text_format("--send-to %sHOST:PORT; see `perfd collect --help`", type->scheme));
}

static void check_otf2(void)
{
    struct error reason;
    const char *version = otf2_version(&reason);

    if (version)
        tell("OTF2", SOURCE_ON,
             text_format("perfd export --format otf2, through OTF2 %s", version));
    else
        tell("OTF2", SOURCE_OFF, text_copy(reason.text));
}

int verb_doctor(int argc, char **argv)
{
    if (argc > 1 && options_word_is_help(argv[1])) {
        puts("Usage: perfd doctor\n\n"
             "Shows what works for this user on this machine, and how to turn on the rest.");
        return EXIT_SUCCESS;
    }
    if (argc > 1) {
        log_line("doctor takes no arguments, and was given '%s'", argv[1]);
        return EXIT_USAGE;
    }
    check_source("sampling", daemon_probe_sampling, "through perf_event");
    check_source("scheduler", daemon_probe_sched, "through eBPF");
    check_source("probes", daemon_probe_uprobes, "--probe, through uprobes");
    check_paranoia();
    check_ptrace();
    check_locked_memory();
    check_clock();
    check_libraries();
    check_counters();
    check_link("collector", &collector_link);
    check_link("NATS", &nats_link);
    check_otf2();
    return EXIT_SUCCESS;
}
