/* How perfd-run tells the agent its settings, and how the agent hands its segment to the daemon. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/*
 * The variable's value is the fields of struct agent_settings, in order, separated by commas. The
 * numbers are decimal, and the last field runs to the end, so that it may hold commas itself.
 */
#define AGENT_SETTINGS_VARIABLE "PERFD_AGENT"
#define AGENT_SETTINGS_NUMBERS 7 /* The fields before the socket. */

/*
 * What threads read at each enter and leave. Each meter has three fields: its kind, its library's
 * path and its arguments. Every field ends with the separator.
 */
#define AGENT_METERS_VARIABLE "PERFD_AGENT_METERS"
#define AGENT_METERS_SIZE 16384
#define AGENT_METERS_SEPARATOR '\x1f'
#define AGENT_METER_MODULE 'm'
#define AGENT_METER_PLUGIN 'p'

enum agent_flag {
    AGENT_LOSSLESS = 1,
    AGENT_START_PAUSED = 2,
    AGENT_NO_REGIONS = 4, /* Neither functions nor the C interface are recorded. */
    AGENT_HEAP = 8,       /* Segments have room for the heap's totals. */
};

#define HANDOVER_SOCKET_MAX 100
#define AGENT_CAPTURE_NAME_MAX 256

struct agent_settings {
    uint64_t flags;
    uint64_t ring_bytes;
    uint64_t budget_ppm;      /* Millionths of a thread's time; 0 for no limit. */
    uint64_t window_start_ns; /* On CLOCK_MONOTONIC; 0 for no delay. */
    uint64_t window_end_ns;   /* 0 for no end. */
    uint64_t capture_first;   /* Calls count from 1; 0 for no capture. */
    uint64_t capture_last;
    char socket[HANDOVER_SOCKET_MAX]; /* No commas; empty if there is no daemon. */
    char capture_region[AGENT_CAPTURE_NAME_MAX];
};

#define AGENT_DEFAULT_RING_BYTES (UINT64_C(1) << 20)
#define AGENT_DEFAULT_BUDGET_PPM 20000
#define AGENT_RING_BYTES_MIN (UINT64_C(1) << 12)
#define AGENT_RING_BYTES_MAX (UINT64_C(1) << 30)

/* The type is the first word of every packet to the daemon; daemon/control.h has the others. */
#define HANDOVER_PACKET 1
/* The whole packet. The daemon hangs up once the sender has its probes. */
#define HANDOVER_HOLD 256

/* Carries the segment's descriptor, unless `error` says why there is none. */
struct handover_packet {
    uint32_t type;
    int32_t error;
};

/* The daemon listens on a SOCK_SEQPACKET socket in the abstract namespace, which leaves no file. */
static inline socklen_t handover_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, HANDOVER_SOCKET_MAX);

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}
