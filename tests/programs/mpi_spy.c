/* Linked into a job, it takes the place of three of the core's functions and prints their calls. */
#include <inttypes.h>
#include <stdio.h>

static void print(const char *event, int32_t peer, int32_t tag, uint64_t communicator)
{
    printf("%s %d %d %" PRIu64 "\n", event, peer, tag, communicator);
    fflush(stdout);
}

/* How struct module_message starts. */
struct message {
    int32_t peer;
    int32_t tag;
    uint64_t communicator;
};

void perfd_module_send(const struct message *message)
{
    print("send", message->peer, message->tag, message->communicator);
}

void perfd_module_receive(const struct message *message)
{
    print("receive", message->peer, message->tag, message->communicator);
}

void perfd_module_await(int32_t peer, int32_t tag, uint64_t communicator)
{
    print("await", peer, tag, communicator);
}
