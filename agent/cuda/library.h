/* The functions of CUPTI that the module calls, looked up at run time. */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include "shared/cuda/finder.h"

/* The members have CUPTI's names, so that their types come from its headers. */
#define CUPTI_FUNCTIONS(X)                    \
    X(cuptiActivityDisable)                   \
    X(cuptiActivityEnable)                    \
    X(cuptiActivityFlushAll)                  \
    X(cuptiActivityGetNextRecord)             \
    X(cuptiActivityGetNumDroppedRecords)      \
    X(cuptiActivityRegisterCallbacks)         \
    X(cuptiActivityRegisterTimestampCallback) \
    X(cuptiEnableCallback)                    \
    X(cuptiGetCallbackName)                   \
    X(cuptiGetLastError)                      \
    X(cuptiGetResultString)                   \
    X(cuptiGetThreadIdType)                   \
    X(cuptiSetThreadIdType)                   \
    X(cuptiSubscribe)                         \
    X(cuptiUnsubscribe)

struct cupti {
    struct cupti_library library;
#define X(name) __typeof__(name) *(name);
    CUPTI_FUNCTIONS(X)
#undef X
    /* Early releases of CUDA 12 lack these, and then they are null. */
    CUptiResult (*cuptiActivityEnableRuntimeApi)(CUpti_CallbackId id, uint8_t enable);
    CUptiResult (*cuptiActivityEnableDriverApi)(CUpti_CallbackId id, uint8_t enable);
    CUptiResult (*cuptiActivityEnableAllSyncRecords)(uint8_t enable);
};

extern struct cupti cupti;

/* After a failure, cupti.library.problem says why. */
bool cupti_open(void);

const char *cupti_result_name(CUptiResult result);
