/*
 * A plugin that perfd polls. It reads a sensor that the kernel shows as a number in a file.
 *
 *     cc -shared -fPIC $(pkg-config --cflags perfd) plugin_polled.c -o sensor.so
 *     perfd-run --plugin sensor.so:/sys/class/hwmon/hwmon0/temp1_input -- ./app
 */
#include <math.h>
#include <perfd_plugin.h>
#include <stdio.h>
#include <stdlib.h>

static const char *path;

static double read_sensor(void)
{
    FILE *file = fopen(path, "r");
    char text[64] = "";
    char *end;

    if (!file)
        return NAN;
    if (!fgets(text, sizeof(text), file))
        *text = '\0';
    fclose(file);

    double value = strtod(text, &end);
    return end == text ? NAN : value;
}

static const char *start(const struct perfd_plugin_host *host, const char *arguments)
{
    path = arguments;
    if (isnan(read_sensor()))
        return "give it a file that holds a number, as in sensor.so:FILE";
    host->add_counter("sensor", NULL, PERFD_PLUGIN_LEVEL);
    return NULL;
}

static void read_values(double *values)
{
    values[0] = read_sensor();
}

const struct perfd_plugin perfd_plugin = {
    .version = PERFD_PLUGIN_VERSION,
    .kind = PERFD_PLUGIN_POLLED,
    .interval_ms = 100,
    .start = start,
    .read = read_values,
};
