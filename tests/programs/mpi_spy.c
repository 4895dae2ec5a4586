/* Linked into a job, it takes the place of three of the core's functions and prints their calls. */
#include <inttypes.h>
#include <stdio.h>

#include "../../shared/segment/tally.h"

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

static struct tally_wait waits[256];
static size_t wait_count;

struct tally_wait *perfd_module_await(void)
{
    return wait_count < sizeof(waits) / sizeof(*waits) ? &waits[wait_count++] : NULL;
}

__attribute__((destructor)) static void print_waits(void)
{
    for (const struct tally_wait *wait = waits; wait < waits + wait_count; wait++) {
        if (wait->kind != WAIT_TO_RECEIVE)
            continue;
        printf("await");
        for (uint32_t i = 0; i < wait->range_count; i++) {
            for (uint32_t step = 0; step < wait->ranges[i].count; step++)
                printf(" %u", (uint32_t)wait->ranges[i].first + step * wait->ranges[i].stride);
        }
        puts("");
    }
}
