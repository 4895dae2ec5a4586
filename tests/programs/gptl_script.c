/*
 * Makes the GPTL calls that its arguments name, such as "start,solver", and prints for each the
 * verb, the result and any values. "team,N" and "thread" run the steps up to their "join" in an
 * OpenMP team or a new pthread, and "on,T,STEP" is for one member of a team.
 */
#include <gptl.h>
#include <perfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "pages.h"

int omp_get_thread_num(void); /* Not every compiler that reads this has omp.h. */

#define WORDS_MAX 6
#define IS(verb) (strcmp(words[0], verb) == 0)

static const struct {
    const char *verb;
    int (*plain)(void);
    int (*with_text)(const char *text);
    int (*with_number)(int number);
} simple_calls[] = {
    {"initialize", .plain = GPTLinitialize},
    {"finalize", .plain = GPTLfinalize},
    {"is_initialized", .plain = GPTLis_initialized},
    {"reset", .plain = GPTLreset},
    {"enable", .plain = GPTLenable},
    {"disable", .plain = GPTLdisable},
    {"unprefix", .plain = GPTLprefix_unset},
    {"mode", .plain = GPTLprint_mode_query},
    {"set_append", .plain = GPTLpr_set_append},
    {"set_write", .plain = GPTLpr_set_write},
    {"is_append", .plain = GPTLpr_query_append},
    {"is_write", .plain = GPTLpr_query_write},
    {"start", .with_text = GPTLstart},
    {"stop", .with_text = GPTLstop},
    {"prefix", .with_text = GPTLprefix_set},
    {"file", .with_text = GPTLpr_file},
    {"memory", .with_text = GPTLprint_memusage},
    {"pr", .with_number = GPTLpr},
    {"clock", .with_number = GPTLsetutr},
    {"set_mode", .with_number = GPTLprint_mode_set},
};

static void *handle;

static char **run(char **steps);

static int number(const char *word)
{
    return word ? (int)strtol(word, NULL, 0) : -1;
}

static double read_s(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void spin(double seconds)
{
    for (double end_s = read_s(CLOCK_THREAD_CPUTIME_ID) + seconds;
         read_s(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        continue;
}

/* Runs so many timers with numbered names, so many times each. */
static int run_many(int count, int rounds)
{
    int failures = 0;

    for (int call = 0; call < count * rounds; call++) {
        char name[32];

        snprintf(name, sizeof(name), "timer%d", call % count);
        failures += GPTLstart(name) + GPTLstop(name);
    }
    return failures;
}

static int ask(char **words, char *values, size_t size)
{
    long long counters[2] = {-1, -1};
    double times[3] = {0};
    char name[200] = "";
    int numbers[5] = {0};
    int result = 0;

    if (IS("query")) {
        result = GPTLquery(words[1], number(words[2]), &numbers[0], &numbers[1], &times[0],
                           &times[1], &times[2], counters, 2);
        snprintf(values, size, "%d %d %.9f %.9f %.9f %lld %lld", numbers[0], numbers[1], times[0],
                 times[1], times[2], counters[0], counters[1]);
    } else if (IS("wall") || IS("value")) {
        result = IS("wall") ? GPTLget_wallclock(words[1], number(words[2]), times)
                            : GPTLget_eventvalue(words[1], words[2], -1, times);
        snprintf(values, size, "%.9f", times[0]);
    } else if (IS("counters")) {
        result = GPTLquerycounters(words[1], number(words[2]), counters);
        snprintf(values, size, "%lld %lld", counters[0], counters[1]);
    } else if (IS("regions") || IS("code")) {
        result = IS("code") ? GPTLevent_name_to_code(words[1], numbers)
                            : GPTLget_nregions(number(words[1]), numbers);
        snprintf(values, size, "%d", numbers[0]);
    } else if (IS("region") || IS("name")) {
        result = IS("name") ? GPTLevent_code_to_name(number(words[1]), name)
                            : GPTLget_regionname(-1, number(words[1]), name, number(words[2]));
        snprintf(values, size, "%s", name);
    } else if (IS("stamp")) {
        result = GPTLstamp(&times[0], &times[1], &times[2]);
        snprintf(values, size, "%.9f %.9f %.9f", times[0], times[1], times[2]);
    } else if (IS("usage")) {
        result = GPTLget_memusage(&numbers[0], &numbers[1], &numbers[2], &numbers[3], &numbers[4]);
        snprintf(values, size, "%d %d %d", numbers[0], numbers[1], numbers[4]);
    } else if (IS("now")) {
        snprintf(values, size, "%.9f", read_s(CLOCK_MONOTONIC));
    } else {
        abort();
    }
    return result;
}

/* Returns 1 if the step is none of these. */
static int act(char **words)
{
    int code = 0;

    if (IS("option"))
        return GPTLsetoption(number(words[1]), number(words[2]));
    if (IS("event"))
        return GPTLevent_name_to_code(words[1], &code) ?: GPTLsetoption(code, !words[2]);
    if (IS("start_handle"))
        return GPTLstart_handle(words[1], &handle);
    if (IS("stop_handle"))
        return GPTLstop_handle(words[1], &handle);
    if (IS("startf"))
        return GPTLstartf(words[1], number(words[2]));
    if (IS("stopf"))
        return GPTLstopf(words[1], number(words[2]));
    if (IS("give"))
        return GPTLstartstop_vals(words[1], strtod(words[2], NULL), number(words[3]));
    if (IS("summary"))
        return GPTLpr_summary(0);
    if (IS("many"))
        return run_many(number(words[1]), number(words[2]));
    if (IS("sleep"))
        return usleep(1000 * (unsigned)number(words[1]));
    if (IS("spin"))
        spin(number(words[1]) / 1000.0);
    else if (IS("touch"))
        touch((size_t)number(words[1]));
    else if (IS("pause"))
        perfd_pause();
    else if (IS("resume"))
        perfd_resume();
    else if (IS("die"))
        raise(SIGKILL);
    else
        return 1;
    return 0;
}

static int call(char **words, char *values, size_t size)
{
    for (size_t i = 0; i < sizeof(simple_calls) / sizeof(*simple_calls); i++) {
        if (IS(simple_calls[i].verb))
            return simple_calls[i].plain       ? simple_calls[i].plain()
                   : simple_calls[i].with_text ? simple_calls[i].with_text(words[1])
                                               : simple_calls[i].with_number(number(words[1]));
    }

    int result = act(words);
    return result == 1 ? ask(words, values, size) : result;
}

static void run_step(const char *step)
{
    char *copy = strdup(step);
    char *all_words[WORDS_MAX + 1] = {0};
    char **words = all_words;
    char values[256] = "";
    char *rest = copy;
    int member = 0;

    for (int i = 0; i < WORDS_MAX; i++)
        words[i] = strsep(&rest, ",");
#ifdef _OPENMP
    member = omp_get_thread_num();
#endif
    if (IS("on") && number(words[1]) == member)
        words += 2;
    if (IS("meet")) {
#pragma omp barrier
    } else if (!IS("on")) {
        int result = call(words, values, sizeof(values));

        printf("%s %d %s\n", words[0], result, values);
    }
    free(copy);
}

static void *run_thread(void *steps)
{
    return run(steps);
}

/* These two return the "join" that ends the block. */
static char **run_block(char **opening)
{
    char **end = NULL;
    pthread_t thread;

    if (strcmp(*opening, "thread") == 0) {
        pthread_create(&thread, NULL, run_thread, opening + 1);
        pthread_join(thread, (void **)&end);
    } else if (strcmp(*opening, "fork") == 0) {
        if (fork() == 0)
            _exit(!run(opening + 1));
        wait(NULL);
        for (end = opening; strcmp(*end, "join") != 0;)
            end++;
    } else {
#pragma omp parallel num_threads(number(*opening + strlen("team,")))
        __atomic_store_n(&end, run(opening + 1), __ATOMIC_RELAXED);
    }
    return end;
}

static char **run(char **steps)
{
    for (; *steps && strcmp(*steps, "join") != 0; steps++) {
        if (strcmp(*steps, "thread") == 0 || strcmp(*steps, "fork") == 0 ||
            strncmp(*steps, "team,", strlen("team,")) == 0)
            steps = run_block(steps);
        else
            run_step(*steps);
    }
    return steps;
}

int main(int count, char **arguments)
{
    setlinebuf(stdout);
    return count > 0 && *run(arguments + 1);
}
