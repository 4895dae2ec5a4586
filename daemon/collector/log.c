/* Lets a number of lines through in each interval. */
#include "daemon/collector/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "shared/segment/clock.h"
#include "shared/util/error.h"

#define INTERVAL_NS (10 * NS_PER_S)
#define LINES_PER_INTERVAL 50

void collector_log(const char *format, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t end_ns;
    static unsigned long count;
    uint64_t now_ns = clock_now_ns();
    struct error line;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line.text, sizeof(line.text), format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    if (now_ns >= end_ns) {
        if (count > LINES_PER_INTERVAL)
            log_line("%lu lines were left out", count - LINES_PER_INTERVAL);
        end_ns = now_ns + INTERVAL_NS;
        count = 0;
    }
    if (++count <= LINES_PER_INTERVAL)
        log_line("%s", line.text);
    pthread_mutex_unlock(&lock);
}
