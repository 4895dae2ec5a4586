/* Tells the daemon of each device before its first use. */
#include "agent/cuda/devices.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/cuda/sender.h"

#define DEVICES_MAX 256

struct device {
    bool announced;
    uint32_t name;
    CUuuid uuid;
};

static struct device devices[DEVICES_MAX];

static struct {
    CUresult (*get)(CUdevice *device, int ordinal);
    CUresult (*get_name)(char *name, int size, CUdevice device);
    CUresult (*get_uuid)(CUuuid *uuid, CUdevice device);
} driver;

void devices_start(void)
{
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

    if (!handle)
        return;
    driver.get = dlsym(handle, "cuDeviceGet");
    driver.get_name = dlsym(handle, "cuDeviceGetName");
    /* This version tells the instances of a partitioned GPU apart. */
    driver.get_uuid = dlsym(handle, "cuDeviceGetUuid_v2");
}

/* The driver knows best how the process numbers its devices, but at exit it may have shut down. */
void devices_remember(const device_activity *activity)
{
    if (activity->id >= DEVICES_MAX || !activity->isCudaVisible)
        return;
    devices[activity->id].name = perfd_module_gpu_name(activity->name);
    devices[activity->id].uuid = activity->isMigEnabled ? activity->migUuid : activity->uuid;
}

static void ask_driver(struct device *device, int ordinal)
{
    char name[256] = "";
    CUdevice handle;
    CUuuid uuid;

    if (driver.get && driver.get_name && driver.get_uuid &&
        driver.get(&handle, ordinal) == CUDA_SUCCESS &&
        driver.get_name(name, sizeof(name) - 1, handle) == CUDA_SUCCESS &&
        driver.get_uuid(&uuid, handle) == CUDA_SUCCESS) {
        device->name = perfd_module_gpu_name(name);
        device->uuid = uuid;
    }
}

uint16_t devices_use(uint32_t id)
{
    if (id >= DEVICES_MAX)
        return GPU_NO_DEVICE;

    struct device *device = &devices[id];
    if (!device->announced) {
        ask_driver(device, (int)id);

        struct gpu_record record = {
            .kind = GPU_DEVICE, .device = (uint16_t)id, .name = device->name};
        memcpy(record.uuid, device->uuid.bytes, sizeof(record.uuid));
        sender_send(&record);
        device->announced = true;
    }
    return (uint16_t)id;
}
