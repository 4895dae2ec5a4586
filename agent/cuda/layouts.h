/*
 * The layouts by which CUPTI's records are read. Each release since CUDA 12.0 has only added fields
 * at the end, so the oldest serve for all. layouts.c proves it for the headers of the build.
 */
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

typedef CUpti_ActivityAPI call_activity;
typedef CUpti_ActivityDevice4 device_activity;
typedef CUpti_ActivityKernel9 kernel_activity;
typedef CUpti_ActivityMemcpy5 copy_activity;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_activity;
typedef CUpti_ActivityMemory3 memory_activity;
typedef CUpti_ActivityMemset4 set_activity;
typedef CUpti_ActivityOverhead overhead_activity;
typedef CUpti_ActivitySynchronization sync_activity;
