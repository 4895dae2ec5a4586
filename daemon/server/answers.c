/* Replies and notices, and when those that wait for a drain or for the sink are due. */
#include <poll.h>
#include <stdio.h>

#include "daemon/control.h"
#include "daemon/job/describe.h"
#include "daemon/server/state.h"

#define NAMES_PATIENCE_NS (2 * NS_PER_S)
#define ANSWER_INTERVAL_NS (2 * NS_PER_MS)

void connection_reply(struct connection *connection, bool with_warning)
{
    struct server *server = connection->server;
    struct recorder *recorder = server->recorder;
    struct control_reply answer = {.finished = recorder->node->finished};

    snprintf(answer.output, sizeof(answer.output), "%s", recorder->options->output);
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        const Perfd__V1__Source *row = recorder->source_rows[id];

        answer.working_sources |= (uint32_t)(row->state != PERFD__V1__SOURCE__STATE__OFF) << id;
        snprintf(answer.reasons[id], sizeof(answer.reasons[id]), "%s",
                 *row->reason ? row->reason
                              : "it is off; add it to --with of the job's first perfd-run");
    }
    if (with_warning && recorder->shown_warnings < recorder->warnings.count)
        snprintf(answer.warning, sizeof(answer.warning), "%s",
                 recorder->warnings.items[recorder->shown_warnings++]);
    if (server->remote)
        answer.send_wait_ns = recorder->options->net.wait_ns;
    if (server->delivery) {
        answer.delivery = *server->delivery;
        *server->delivery->warning = '\0';
    } else if (server->remote) {
        remote_sink_describe(server->remote, &answer.delivery);
    }
    send(connection->fd, &answer, sizeof(answer), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool is_ready_to_flush(const struct connection *connection, uint64_t now_ns)
{
    const struct recorder *recorder = connection->server->recorder;

    return connection->state == CONNECTION_LINGERING && now_ns >= connection->linger_until_ns &&
           (!connection->child || connection->child->end_ns) &&
           (!recorder->dictionary.awaited_count ||
            now_ns >= connection->linger_until_ns + NAMES_PATIENCE_NS);
}

bool server_can_announce(const struct server *server)
{
    array_for_each(item, &server->connections) {
        if ((*item)->state == CONNECTION_CLIENT && (*item)->child)
            return !server->notice;
    }
    return false;
}

void server_announce(struct server *server, const char *text, uint64_t count)
{
    free(server->notice);
    server->notice = text_copy(text);
    server->notice_count = count;
}

static void send_notice(struct server *server)
{
    struct control_reply notice = {.is_notice = true};

    if (!snapshots_stored(server->snapshots, server->notice_count)) {
        recorder_drain_within(server->recorder, RECORDER_GLANCE_NS);
        return;
    }
    snprintf(notice.warning, sizeof(notice.warning), "%s", server->notice);
    array_for_each(item, &server->connections) {
        if ((*item)->state == CONNECTION_CLIENT && (*item)->child &&
            send((*item)->fd, &notice, sizeof(notice), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
            break;
    }
    free(server->notice);
    server->notice = NULL;
}

static void answer_passing(struct connection *connection)
{
    struct recorder *recorder = connection->server->recorder;

    if (recorder->counter_time.ns < connection->accepted_ns) {
        recorder_drain_within(recorder, 0);
        return;
    }

    struct process *process = tasks_find_process(recorder, connection->passing_pid);
    if (process)
        describe_process(process);
    connection->state = CONNECTION_ANSWERED;
    connection_reply(connection, false);
}

static bool has_hung_up(const struct connection *connection)
{
    return poll(&(struct pollfd){.fd = connection->fd, .events = POLLIN}, 1, 0) != 0;
}

static void release_held(struct server *server)
{
    struct recorder *recorder = server->recorder;

    for (size_t i = server->connections.count; i-- > 0;) {
        struct connection *connection = server->connections.items[i];

        if (connection->state != CONNECTION_HELD)
            continue;
        if (recorder->counter_time.ns < connection->accepted_ns) {
            recorder_drain_within(recorder, 0);
            continue;
        }
        /* One that has hung up has lost its patience, and may have ended. */
        if (!has_hung_up(connection)) {
            struct process *process =
                tasks_discover_process(recorder, connection->passing_pid, connection->accepted_ns);

            SOURCES_EACH(recorder, hold, process);
            if (has_hung_up(connection))
                recorder_note(recorder, source_name(SOURCE_PROBE),
                              "A process stopped waiting for its probes, so its first calls may be "
                              "missing; probe fewer functions");
        }
        connection_close(connection);
    }
}

void server_answer(struct server *server)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t count = 0;

    if (server->notice)
        send_notice(server);
    release_held(server);
    array_for_each(item, &server->connections) {
        struct connection *connection = *item;

        if (connection->state == CONNECTION_PASSING)
            answer_passing(connection);
        if (is_ready_to_flush(connection, now_ns)) {
            count = count ? count : snapshots_write_now(server->snapshots, false);
            connection->awaited_count = count;
            connection->state = CONNECTION_FLUSHING;
        }
        if (connection->state == CONNECTION_FLUSHING &&
            snapshots_stored(server->snapshots, connection->awaited_count)) {
            connection->state = CONNECTION_ANSWERED;
            connection_reply(connection, true);
        }
        if (connection->state == CONNECTION_LINGERING || connection->state == CONNECTION_FLUSHING)
            recorder_drain_within(server->recorder, ANSWER_INTERVAL_NS);
    }
}
