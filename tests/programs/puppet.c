/*
 * Calls the C interface as it is told, by its arguments and then by the words on its input:
 *
 *     +NAME, -NAME        begins or ends a region; with no name, passes a null pointer
 *     mark:TEXT, add:NAME, pause, resume
 *     burn:MS, sleep:MS   uses CPU time in the function burn, or sleeps
 *     idle_burn:MS        the same, in another function
 *     say:TEXT            prints a line
 *     fork                goes on in a child, for which the parent waits
 */
#include <perfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

MEASURED static void burn(long milliseconds)
{
    burn_ms(milliseconds);
}

MEASURED static void idle_burn(long milliseconds)
{
    burn_ms(milliseconds + 1);
}

static void go_on_in_child(void)
{
    int status;
    pid_t child = fork();

    if (child != 0)
        _exit(waitpid(child, &status, 0) != child || status != 0);
}

static void obey(char *word)
{
    if (*word == '+' || *word == '-')
        return (*word == '+' ? perfd_begin : perfd_end)(word[1] ? word + 1 : NULL);

    char *value = word;
    strsep(&value, ":");
    long number = value ? strtol(value, NULL, 10) : 0;
    if (strcmp(word, "mark") == 0)
        perfd_mark(value);
    else if (strcmp(word, "add") == 0)
        perfd_counter_add(perfd_counter_id(value, NULL), 1);
    else if (strcmp(word, "pause") == 0)
        perfd_pause();
    else if (strcmp(word, "resume") == 0)
        perfd_resume();
    else if (strcmp(word, "burn") == 0)
        burn(number);
    else if (strcmp(word, "idle_burn") == 0)
        idle_burn(number);
    else if (strcmp(word, "sleep") == 0)
        usleep((useconds_t)number * 1000);
    else if (strcmp(word, "fork") == 0)
        go_on_in_child();
    else
        CHECK(strcmp(word, "say") == 0 && value && puts(value) >= 0 && fflush(stdout) == 0);
}

int main(int count, char **arguments)
{
    char word[256];

    for (int i = 1; i < count; i++)
        obey(arguments[i]);
    while (scanf("%255s", word) == 1)
        obey(word);
    return 0;
}
