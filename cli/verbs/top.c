/* perfd top: the live screen of a growing recording, or of processes that it attaches to. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "cli/render/render.h"
#include "cli/top/keys.h"
#include "cli/top/request.h"
#include "cli/top/tap.h"
#include "cli/top/terminal.h"
#include "cli/verbs/newest.h"
#include "cli/verbs/verbs.h"
#include "shared/segment/clock.h"

/* While there is little or nothing to show. */
#define EAGER_REFRESH_NS (100 * NS_PER_MS)
/* Reading stops this often for the screen and the keys. */
#define READING_SLICE_NS (500 * NS_PER_MS)
/* A signal that comes just before the wait for a key is noticed after this. */
#define KEY_WAIT_MAX_NS NS_PER_S
/* These keep the tables to a tenth of a core, and spare the server of a shared file system. */
#define REST_PER_WORK 9
#define REST_PER_FILE_NS (2 * NS_PER_MS)

static const char still_reading[] = "Some of the files have not been read yet.";
static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static volatile sig_atomic_t ending;

struct top {
    const struct request *request;
    struct board board;
    struct tap *tap; /* Or null. */
    struct error tap_failure;
    bool has_caught_up;
};

static void on_ending(int number)
{
    ending = number;
}

static void handle_endings(void (*handler)(int))
{
    for (size_t i = 0; i < LENGTH(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = handler}, NULL);
}

static void sleep_ns(uint64_t time_ns)
{
    nanosleep(&(struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)}, NULL);
}

/* A refusal can come until the first totals do, and is best read without the screen around it. */
static int await_attachment(struct top *top, struct error *error)
{
    const struct moment *moment = &top->board.moment;

    for (;; sleep_ns(EAGER_REFRESH_NS)) {
        int state = tap_check(top->tap, error);
        int result = state < 0 ? state : board_refresh(&top->board, error);

        if (result < 0 || state > 0 ||
            (moment->has_totals && (!top->request->once || moment->fills_window)))
            return result;
    }
}

static int print_once(struct top *top, struct error *error)
{
    struct screen screen = screen_of(stdout);
    struct display display = {.width = screen.width};
    struct board *board = &top->board;
    int result = top->tap ? 0 : board_refresh(board, error);

    if (result < 0)
        return result;
    if (board->is_open && board->moment.has_totals && board_find_opened(board) < 0)
        return error_set(error, ENOENT, "--open: there is no rank %d; leave it out to list them",
                         top->request->rank);
    display_compose(&display, board);
    display_print(&display, screen.colour, stdout);
    display_finish(&display);
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(error, EIO, "cannot write to standard output: %s", strerror(errno));
    return 0;
}

/* Sets when to do it again. */
static int refresh(struct top *top, uint64_t *due_ns, struct error *error)
{
    const struct moment *moment = &top->board.moment;
    uint64_t start_ns = clock_now_ns();

    if (top->tap && tap_check(top->tap, &top->tap_failure) < 0)
        top->board.notice = top->tap_failure.text;

    int result = follower_look(top->board.follower, start_ns + READING_SLICE_NS, error);
    *due_ns = 0;
    if (result < 0 || (result > 0 && top->has_caught_up))
        return MIN(result, 0);

    /* Looking less often would not make less to read, so only the tables' cost sets the pace. */
    uint64_t start_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    board_retake(&top->board);
    uint64_t work_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns;
    uint64_t age_ns = moment->has_ended ? 0 : moment->profile->wall_ns;
    uint64_t rest_ns = age_ns && age_ns < NS_PER_S ? EAGER_REFRESH_NS : top->request->refresh_ns;

    rest_ns = MAX(rest_ns, MAX(REST_PER_WORK * work_ns, REST_PER_FILE_NS * moment->files.count));
    top->has_caught_up = result == 0;
    top->board.notice = top->board.notice == still_reading ? NULL : top->board.notice;
    if (result == 0)
        *due_ns = start_ns + rest_ns;
    else
        top->board.notice = still_reading;
    return 0;
}

static int run_screen(struct top *top, uint64_t due_ns, struct error *error)
{
    struct board *board = &top->board;

    while (!ending) {
        terminal_draw(board);

        uint64_t wait_ns = board->is_frozen ? UINT64_MAX : subtract_capped(due_ns, clock_now_ns());
        int key = terminal_read_key(MIN(wait_ns, KEY_WAIT_MAX_NS));
        if (key == TERMINAL_GONE || (key != TERMINAL_NO_KEY && !keys_press(board, key)))
            break;
        if (!board->is_frozen && clock_now_ns() >= due_ns && refresh(top, &due_ns, error) < 0)
            return -EIO;
    }
    return 0;
}

static int show_live(struct top *top, struct error *error)
{
    uint64_t due_ns = 0;
    int result = refresh(top, &due_ns, error);

    if (result < 0)
        return result;
    /* ncurses leaves alone the signals that have a handler already. */
    handle_endings(on_ending);
    result = terminal_open(error);
    if (result == 0) {
        result = run_screen(top, due_ns, error);
        terminal_close();
    }
    handle_endings(SIG_DFL);
    return result;
}

static int show(const struct request *request, const char *recording, const char *title,
                struct tap *tap, struct error *error)
{
    struct top top = {.request = request, .tap = tap};
    struct pane *tasks = &top.board.panes[PANE_TASKS];

    top.board.title = title;
    top.board.follower = follower_create(recording, request->window_ns);
    top.board.is_open = request->rank >= 0;
    top.board.opened = tasks_key_of_rank(request->rank);
    tasks->sort = request->sort;
    snprintf(tasks->filter, sizeof(tasks->filter), "%s", request->filter ?: "");

    int result = tap ? await_attachment(&top, error) : 0;
    if (result == 0)
        result = request->once ? print_once(&top, error) : show_live(&top, error);
    board_finish(&top.board);
    /* A file's -EINVAL is not the user's. */
    return result == -EINVAL && !tap ? -EIO : result;
}

static int attach_and_show(struct request *request, struct error *error)
{
    struct tap tap;

    sleep_ns(request->attach.delay_ns);

    int result = tap_start(&tap, &request->attach, error);
    if (result == 0)
        result =
            show(request, tap.session.job.folder, tap.temporary ? "Attached" : NULL, &tap, error);
    tap_stop(&tap);
    return result;
}

static int run(struct request *request, struct error *error)
{
    int result = request->once ? 0 : terminal_check(error);

    if (result < 0)
        return result;
    if (request->attaches)
        return attach_and_show(request, error);

    char *recording = request->recording ? text_copy(request->recording) : newest_find();
    if (!recording)
        return error_set(error, ENOENT,
                         "there is no recording (*" STORE_FOLDER_SUFFIX
                         ") here; name one, or attach with `perfd top PID`");
    result = show(request, recording, NULL, NULL, error);
    free(recording);
    return result;
}

int verb_top(int argc, char **argv)
{
    struct request request;
    struct error error;
    int result = request_parse(&request, argv + MIN(argc, 1), &error);

    if (result == 0 && request.help)
        request_print_help(stdout);
    else if (result == 0)
        result = run(&request, &error);
    if (result < 0)
        log_line("%s", error.text);
    request_finish(&request);
    /* Ctrl-C is a way to quit. */
    if (ending && ending != SIGINT)
        raise(ending);
    return verb_exit_code(result);
}
