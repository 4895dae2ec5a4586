/*
 * Pins every field that is read to its offset, in each layout that the headers know. A module built
 * with one release's headers can thus read the records of any other for which this file compiles.
 */
#include "agent/cuda/layouts.h"

#include <stddef.h>

#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type "." #field)

#define KERNEL(type)                   \
    AT(type, registersPerThread, 6);   \
    AT(type, start, 16);               \
    AT(type, end, 24);                 \
    AT(type, deviceId, 40);            \
    AT(type, streamId, 48);            \
    AT(type, gridX, 52);               \
    AT(type, gridY, 56);               \
    AT(type, gridZ, 60);               \
    AT(type, blockX, 64);              \
    AT(type, blockY, 68);              \
    AT(type, blockZ, 72);              \
    AT(type, staticSharedMemory, 76);  \
    AT(type, dynamicSharedMemory, 80); \
    AT(type, correlationId, 92);       \
    AT(type, name, 104);               \
    AT(type, graphId, 156)

#define TRANSFER(type, correlation, graph) \
    AT(type, bytes, 8);                    \
    AT(type, start, 16);                   \
    AT(type, end, 24);                     \
    AT(type, deviceId, 32);                \
    AT(type, streamId, 40);                \
    AT(type, correlationId, correlation);  \
    AT(type, graphId, graph)

#define COPY(type)         \
    AT(type, copyKind, 4); \
    AT(type, srcKind, 5);  \
    AT(type, dstKind, 6);  \
    TRANSFER(type, 44, 72)

#define MEMORY(type)                  \
    AT(type, memoryOperationType, 4); \
    AT(type, memoryKind, 8);          \
    AT(type, correlationId, 12);      \
    AT(type, address, 16);            \
    AT(type, bytes, 24);              \
    AT(type, timestamp, 32);          \
    AT(type, deviceId, 52)

#define SYNC(record)      \
    AT(record, type, 4);  \
    AT(record, start, 8); \
    AT(record, end, 16);  \
    AT(record, correlationId, 24)

#define OVERHEAD(type)                  \
    AT(type, overheadKind, 4);          \
    AT(type, objectKind, 8);            \
    AT(type, objectId.pt.threadId, 16); \
    AT(type, start, 24);                \
    AT(type, end, 32)

#define DEVICE(type)              \
    AT(type, id, 112);            \
    AT(type, uuid, 120);          \
    AT(type, name, 136);          \
    AT(type, isCudaVisible, 144); \
    AT(type, isMigEnabled, 145);  \
    AT(type, migUuid, 160)

AT(call_activity, cbid, 4);
AT(call_activity, start, 8);
AT(call_activity, end, 16);
AT(call_activity, threadId, 28);
AT(call_activity, correlationId, 32);
KERNEL(kernel_activity);
COPY(copy_activity);
TRANSFER(peer_copy_activity, 60, 80);
TRANSFER(set_activity, 44, 72);
MEMORY(memory_activity);
SYNC(sync_activity);
OVERHEAD(overhead_activity);
DEVICE(device_activity);

#if CUPTI_API_VERSION >= 20
DEVICE(CUpti_ActivityDevice5);
#endif
#if CUPTI_API_VERSION >= 22
OVERHEAD(CUpti_ActivityOverhead2);
OVERHEAD(CUpti_ActivityOverhead3);
#endif
#if CUPTI_API_VERSION >= 24
MEMORY(CUpti_ActivityMemory4);
#endif
#if CUPTI_API_VERSION >= 26
COPY(CUpti_ActivityMemcpy6);
SYNC(CUpti_ActivitySynchronization2);
#endif
#if CUPTI_API_VERSION >= 130000
KERNEL(CUpti_ActivityKernel10);
#endif
#if CUPTI_API_VERSION >= 130200
KERNEL(CUpti_ActivityKernel11);
DEVICE(CUpti_ActivityDevice6);
#endif
