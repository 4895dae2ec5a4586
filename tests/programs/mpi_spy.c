/* Linked into a job, it takes the place of three of the core's functions and prints their calls. */
#include <inttypes.h>
#include <stdio.h>

static void print(const char *event, int32_t peer, int32_t tag, uint64_t communicator)
{
    printf("%s %d %d %" PRIu64 "\n", event, peer, tag, communicator);
    fflush(stdout);
}

void perfd_module_send(int32_t peer, int32_t tag, uint64_t communicator, uint64_t bytes)
{
    (void)bytes;
    print("send", peer, tag, communicator);
}

void perfd_module_receive(int32_t peer, int32_t tag, uint64_t communicator, uint64_t bytes)
{
    (void)bytes;
    print("receive", peer, tag, communicator);
}

void perfd_module_await(int32_t peer, int32_t tag, uint64_t communicator)
{
    print("await", peer, tag, communicator);
}
