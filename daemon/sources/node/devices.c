/* Which of sysfs's counters are read. */
#include "daemon/sources/node/devices.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <net/if_arp.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/file.h"

#define POWERCAP "/sys/class/powercap"
#define CRAY_COUNTERS "/sys/cray/pm_counters"

/* Of /sys/block/DISK/stat, whose sectors have this size on any disk. */
#define FIELD_SECTORS_READ 2
#define FIELD_SECTORS_WRITTEN 6
#define SECTOR_BYTES 512
#define INFINIBAND_WORD_BYTES 4

static glob_t find_paths(const char *pattern)
{
    glob_t found = {0};

    glob(pattern, 0, NULL, &found);
    return found;
}

/* A device that the kernel makes up, such as a bridge or a RAID, passes its traffic on. */
static bool is_virtual(const char *link)
{
    char target[PATH_MAX] = "";

    return readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "/devices/virtual/");
}

static bool is_stacked(const char *interface)
{
    char *pattern = text_format("%s/lower_*", interface);
    glob_t lower = find_paths(pattern);
    bool stacked = lower.gl_pathc > 0;

    globfree(&lower);
    free(pattern);
    return stacked;
}

static bool add_bytes(struct meters *meters, const char *folder, const char *file,
                      struct dial_options options)
{
    options.unit = "B";
    return meters_add(meters, folder, file, &options) == 0;
}

static bool find_infiniband(struct meters *meters)
{
    glob_t ports = find_paths("/sys/class/infiniband/*/ports/*/counters");
    /* Old adapters have counters of 32 bits, which stop when they are full. */
    struct dial_options options = {.scale = INFINIBAND_WORD_BYTES, .stuck = UINT32_MAX};
    bool found = false;

    for (size_t i = 0; i < ports.gl_pathc; i++) {
        options.name = "infiniband.sent";
        found |= add_bytes(meters, ports.gl_pathv[i], "port_xmit_data", options);
        options.name = "infiniband.received";
        found |= add_bytes(meters, ports.gl_pathv[i], "port_rcv_data", options);
    }
    globfree(&ports);
    return found;
}

/* A container has no real interface, so there the lowest virtual ones stand for it. */
static bool find_network(struct meters *meters)
{
    bool has_infiniband = find_infiniband(meters);
    glob_t interfaces = find_paths("/sys/class/net/*");
    bool has_real = false;
    bool found = has_infiniband;

    for (size_t i = 0; i < interfaces.gl_pathc; i++)
        has_real |= !is_virtual(interfaces.gl_pathv[i]) &&
                    meters_read_number(interfaces.gl_pathv[i], "type");
    for (size_t i = 0; i < interfaces.gl_pathc; i++) {
        const char *interface = interfaces.gl_pathv[i];

        if (has_real && is_virtual(interface))
            continue;

        uint64_t type = meters_read_number(interface, "type");
        if (type == ARPHRD_LOOPBACK || (type == ARPHRD_INFINIBAND && has_infiniband) ||
            is_stacked(interface))
            continue;
        found |= add_bytes(meters, interface, "statistics/tx_bytes",
                           (struct dial_options){"network.sent", .scale = 1});
        found |= add_bytes(meters, interface, "statistics/rx_bytes",
                           (struct dial_options){"network.received", .scale = 1});
    }
    globfree(&interfaces);
    return found;
}

/* Partitions are not listed there. */
static bool find_disks(struct meters *meters)
{
    glob_t disks = find_paths("/sys/block/*");
    bool found = false;

    for (size_t i = 0; i < disks.gl_pathc; i++) {
        const char *disk = disks.gl_pathv[i];

        if (is_virtual(disk))
            continue;
        found |= add_bytes(
            meters, disk, "stat",
            (struct dial_options){"disk.read", .scale = SECTOR_BYTES, .field = FIELD_SECTORS_READ});
        found |= add_bytes(meters, disk, "stat",
                           (struct dial_options){"disk.written", .scale = SECTOR_BYTES,
                                                 .field = FIELD_SECTORS_WRITTEN});
    }
    globfree(&disks);
    return found;
}

static bool find_cray_energy(struct meters *meters)
{
    static const struct {
        const char *pattern;
        const char *name;
    } kinds[] = {
        {CRAY_COUNTERS "/energy", "energy.node"},
        {CRAY_COUNTERS "/cpu_energy", "energy.cpu"},
        {CRAY_COUNTERS "/memory_energy", "energy.memory"},
        {CRAY_COUNTERS "/accel*_energy", "energy.accelerators"},
    };
    bool found = false;

    for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
        glob_t files = find_paths(kinds[kind].pattern);

        for (size_t i = 0; i < files.gl_pathc; i++)
            found |= meters_add(meters, CRAY_COUNTERS, basename(files.gl_pathv[i]),
                                &(struct dial_options){kinds[kind].name, "J", .scale = 1}) == 0;
        globfree(&files);
    }
    return found;
}

/* Zones of one kind, such as package-0 and package-1, add up. */
static int add_zone(struct meters *meters, const char *zone)
{
    char *path = text_format("%s/name", zone);
    char *kind = file_read(path, KIB, NULL);
    int result = -ENOENT;

    if (kind) {
        char *name = text_format("energy.%.*s", (int)strcspn(kind, "-\n"), kind);

        result = meters_add(
            meters, zone, "energy_uj",
            &(struct dial_options){name, "J", .scale = 1e-6,
                                   .range = meters_read_number(zone, "max_energy_range_uj")});
        free(name);
    }
    free(kind);
    free(path);
    return result;
}

/* Returns why there is none, or null. */
static const char *find_energy(struct meters *meters)
{
    glob_t zones = find_paths(POWERCAP "/*:*");
    bool found = find_cray_energy(meters);
    bool refused = false;

    for (size_t i = 0; i < zones.gl_pathc; i++) {
        /* That is a second way to the same packages. */
        if (strstr(zones.gl_pathv[i], "intel-rapl-mmio"))
            continue;

        int result = add_zone(meters, zones.gl_pathv[i]);
        found |= result == 0;
        refused |= result == -EACCES || result == -EPERM;
    }
    globfree(&zones);
    if (found)
        return NULL;
    if (refused)
        return "no energy: only root may read " POWERCAP "/*/energy_uj; have those files made "
               "readable";
    return "no energy: " POWERCAP " has no counters; on x86 outside a virtual machine, run "
           "`modprobe intel_rapl_msr` as root";
}

char *devices_find(struct meters *meters)
{
    bool has_network = find_network(meters);
    bool has_disks = find_disks(meters);
    const char *energy = find_energy(meters);
    const char *parts[] = {
        has_network ? NULL : "no network traffic: /sys/class/net has no interface but loopback",
        has_disks ? NULL : "no disk traffic: /sys/block has no disk",
        energy,
    };
    char *missing = text_copy("");

    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (!parts[i])
            continue;

        char *before = missing;
        missing = text_format("%s%s%s", before, *before ? "; " : "", parts[i]);
        free(before);
    }
    return missing;
}
