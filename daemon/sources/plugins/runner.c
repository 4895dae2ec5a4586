/* The process that a plugin runs in. */
#include "daemon/sources/plugins/runner.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/include/perfd_plugin.h"
#include "daemon/daemon.h"
#include "shared/segment/clock.h"
#include "shared/util/file.h"
#include "shared/util/title.h"
#include "shared/util/wait.h"

#define NAME_SIZE_MAX 256
#define INTERVAL_DEFAULT_MS 1000

/* The child's state. What a plugin calls back has no argument to carry it. */
static struct {
    int fd;
    struct runner_status *status;
    int counter_count;
} self;

static void send_message(struct runner_message message, const char *text)
{
    char packet[sizeof(message) + RUNNER_TEXT_SIZE_MAX];

    memcpy(packet, &message, sizeof(message));
    memcpy(packet + sizeof(message), text, message.text_size);
    if (file_write(self.fd, packet, sizeof(message) + message.text_size) < 0)
        _exit(EXIT_FAILURE);
}

static void send_text(enum runner_message_type type, const char *text)
{
    char cut[RUNNER_TEXT_SIZE_MAX];

    snprintf(cut, sizeof(cut), "%s", text);
    send_message((struct runner_message){type, .text_size = (uint16_t)(strlen(cut) + 1)}, cut);
}

void runner_tell_lack(const char *text)
{
    send_text(RUNNER_LACK, text);
}

_Noreturn void runner_fail(const char *reason)
{
    send_text(RUNNER_FAILED, reason);
    _exit(EXIT_FAILURE);
}

static _Noreturn void fail(const char *what, const char *reason)
{
    char text[RUNNER_TEXT_SIZE_MAX];

    snprintf(text, sizeof(text), "%s: %s", what, reason);
    runner_fail(text);
}

static void enter(enum runner_call call)
{
    self.status->call = call;
    self.status->call_count++;
}

int runner_add_counter(const char *name, const char *unit, enum perfd_plugin_meaning meaning)
{
    char text[2 * NAME_SIZE_MAX];

    unit = unit ? unit : "";
    if (self.counter_count == RUNNER_COUNTERS_MAX || !name || !*name ||
        strlen(name) >= NAME_SIZE_MAX || strlen(unit) >= NAME_SIZE_MAX ||
        meaning < PERFD_PLUGIN_LEVEL || meaning > PERFD_PLUGIN_AMOUNT)
        return -1;

    int length = snprintf(text, sizeof(text), "%s%c%s", name, '\0', unit);
    send_message((struct runner_message){RUNNER_COUNTER, (uint16_t)(length + 1),
                                         .subject = (int32_t)meaning},
                 text);
    return self.counter_count++;
}

static int add_counter(const char *name, const char *unit, enum perfd_plugin_meaning meaning)
{
    return self.status->call == RUNNER_IN_START ? runner_add_counter(name, unit, meaning) : -1;
}

static uint64_t now_ns(void)
{
    return clock_now_ns();
}

static void report(int counter, uint64_t time_ns, double value)
{
    send_message((struct runner_message){RUNNER_VALUE, 0, counter, time_ns, value, 0}, "");
}

void runner_report_span(int counter, uint64_t start_ns, uint64_t end_ns, double value)
{
    send_message((struct runner_message){RUNNER_SPAN, 0, counter, end_ns, value, end_ns - start_ns},
                 "");
}

static void poll_plugin(const struct perfd_plugin *plugin, uint64_t interval_ns)
{
    double values[RUNNER_COUNTERS_MAX];
    uint64_t start_ns = clock_now_ns();

    for (size_t i = 0; i < LENGTH(values); i++)
        values[i] = NAN;
    enter(RUNNER_IN_READ);
    plugin->read(values);
    enter(RUNNER_IDLE);

    uint64_t end_ns = clock_now_ns();
    self.status->reads++;
    self.status->late_reads += end_ns - start_ns > interval_ns;
    for (int i = 0; i < self.counter_count; i++) {
        if (!isnan(values[i]))
            report(i, end_ns, values[i]);
    }
}

/* Returns whether the job has ended. The interval counts from now, so a slow plugin gets rests. */
static bool await_stop(uint64_t interval_ns)
{
    struct timespec timeout = wait_timespec(interval_ns);
    sigset_t stop;

    sigemptyset(&stop);
    sigaddset(&stop, RUNNER_STOP_SIGNAL);
    return sigtimedwait(&stop, NULL, interval_ns ? &timeout : NULL) > 0;
}

static const struct perfd_plugin *load(const struct plugin_option *option)
{
    void *library = dlopen(option->path, RTLD_NOW);
    const struct perfd_plugin *plugin = library ? dlsym(library, "perfd_plugin") : NULL;

    if (!plugin)
        fail("it cannot be loaded", dlerror());
    if (plugin->version != PERFD_PLUGIN_VERSION || plugin->kind != option->kind)
        fail("it cannot be loaded", "the file has changed since it was checked");
    if (!plugin->start || (plugin->kind == PERFD_PLUGIN_POLLED && !plugin->read) ||
        (plugin->kind == PERFD_PLUGIN_DEFERRED && !plugin->stop))
        fail("it lacks a function that its kind needs", "see perfd_plugin.h");
    return plugin;
}

static void run(const struct plugin_option *option)
{
    static const struct perfd_plugin_host host = {add_counter, now_ns, report};
    const struct perfd_plugin *plugin = option->built_in ? option->built_in : load(option);
    uint64_t interval_ns = 0;

    enter(RUNNER_IN_START);
    const char *reason = plugin->start(&host, option->arguments);
    if (reason)
        fail("it did not start", reason);
    if (!self.counter_count && !option->built_in)
        fail("it has no counter", "its start() must call add_counter()");
    enter(RUNNER_IDLE);
    if (plugin->kind == PERFD_PLUGIN_POLLED) {
        interval_ns = (plugin->interval_ms ? plugin->interval_ms : INTERVAL_DEFAULT_MS) * NS_PER_MS;
        poll_plugin(plugin, interval_ns);
    }
    send_message((struct runner_message){.type = RUNNER_STARTED}, "");

    for (bool ended = false; !ended;) {
        ended = await_stop(interval_ns);
        if (interval_ns)
            poll_plugin(plugin, interval_ns);
    }
    enter(RUNNER_IN_STOP);
    if (plugin->stop)
        plugin->stop();
    fflush(NULL);
    send_message((struct runner_message){.type = RUNNER_STOPPED}, "");
}

static void carry_on(UNUSED int number)
{
}

/* Like the daemon, it outlasts a batch system's warnings. Programs that it runs do not. */
static void prepare_child(pid_t daemon, const char *folder)
{
    static const int warning_signals[] = {DAEMON_WARNING_SIGNALS};

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != daemon)
        _exit(EXIT_FAILURE);
    file_close_others(self.fd);
    title_set("perfd-plugin", NULL);
    for (size_t i = 0; i < LENGTH(warning_signals); i++)
        sigaction(warning_signals[i],
                  &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    if (folder && chdir(folder) < 0)
        fail("it cannot enter the job's working folder", strerror(errno));
}

static int fork_child(struct runner *runner, int fd, const struct plugin_option *option,
                      const char *folder)
{
    pid_t daemon = getpid();
    sigset_t stop;
    sigset_t before;

    sigemptyset(&stop);
    sigaddset(&stop, RUNNER_STOP_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &stop, &before);
    runner->pid = fork();
    if (runner->pid == 0) {
        self.fd = fd;
        self.status = runner->status;
        prepare_child(daemon, folder);
        run(option);
        _exit(EXIT_SUCCESS);
    }

    int result = runner->pid < 0 ? -errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result == 0)
        setpgid(runner->pid, runner->pid);
    return result;
}

/*
 * Nothing passes through this pipe, and only the daemon has it. If the daemon dies, whichever end
 * is closed first has the kernel signal the other's owner: the plugin's whole process group.
 */
static void tie_lifeline(struct runner *runner)
{
    if (pipe2(runner->lifeline, O_CLOEXEC) < 0)
        runner->lifeline[0] = runner->lifeline[1] = -1;
    for (size_t i = 0; i < LENGTH(runner->lifeline) && runner->lifeline[i] >= 0; i++) {
        fcntl(runner->lifeline[i], F_SETOWN, -runner->pid);
        fcntl(runner->lifeline[i], F_SETSIG, SIGKILL);
        fcntl(runner->lifeline[i], F_SETFL, O_ASYNC);
    }
}

int runner_start(struct runner *runner, const struct plugin_option *option, const char *folder)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    runner->fd = ends[0];
    runner->status = mmap(NULL, sizeof(*runner->status), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    bool mapped = runner->status != MAP_FAILED;
    int result = mapped ? fork_child(runner, ends[1], option, folder) : -ENOMEM;
    close(ends[1]);
    if (result == 0) {
        tie_lifeline(runner);
        return 0;
    }
    if (mapped)
        munmap(runner->status, sizeof(*runner->status));
    close(ends[0]);
    *runner = (struct runner){0};
    return result;
}

bool runner_has_ended(const struct runner *runner, siginfo_t *end)
{
    *end = (siginfo_t){0};
    return waitid(P_PID, (id_t)runner->pid, end, WEXITED | WNOHANG | WNOWAIT) < 0 || end->si_pid;
}

/* Until it is reaped, its number is nobody else's. One that is stuck in a driver is not awaited. */
void runner_destroy(struct runner *runner)
{
    if (runner->pid <= 0)
        return;
    kill(-runner->pid, SIGKILL);
    kill(runner->pid, SIGKILL);
    waitpid(runner->pid, NULL, WNOHANG);
    close(runner->fd);
    for (size_t i = 0; i < LENGTH(runner->lifeline) && runner->lifeline[i] >= 0; i++)
        close(runner->lifeline[i]);
    munmap(runner->status, sizeof(*runner->status));
    *runner = (struct runner){0};
}
