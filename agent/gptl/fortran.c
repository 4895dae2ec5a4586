/* The calls of gptl.inc: arguments come by reference, and the lengths of strings last. */
#include "shared/util/fortran.h"

#include <limits.h>

#include "agent/gptl/calls.h"
#include "agent/gptl/files.h"

#pragma GCC visibility push(default)

/* Copies that last to the end of the function. */
#define NAME(text, length) \
    fortran_copy((char[NAME_LENGTH_MAX + 1]){0}, NAME_LENGTH_MAX + 1, text, length)
#define TEXT(text, length) fortran_copy((char[PATH_MAX]){0}, PATH_MAX, text, length)

#define WITH_NOTHING(fortran, c) \
    int fortran(void)            \
    {                            \
        return c();              \
    }

#define WITH_NUMBER(fortran, c)    \
    int fortran(const int *number) \
    {                              \
        return c(*number);         \
    }

WITH_NOTHING(gptlinitialize_, GPTLinitialize)
WITH_NOTHING(gptlfinalize_, GPTLfinalize)
WITH_NOTHING(gptlreset_, GPTLreset)
WITH_NOTHING(gptlis_initialized_, GPTLis_initialized)
WITH_NOTHING(gptlenable_, GPTLenable)
WITH_NOTHING(gptldisable_, GPTLdisable)
WITH_NOTHING(gptlprefix_unset_, GPTLprefix_unset)
WITH_NOTHING(gptlprint_mode_query_, GPTLprint_mode_query)
WITH_NOTHING(gptlpr_set_append_, GPTLpr_set_append)
WITH_NOTHING(gptlpr_set_write_, GPTLpr_set_write)
WITH_NOTHING(gptlpr_query_append_, GPTLpr_query_append)
WITH_NOTHING(gptlpr_query_write_, GPTLpr_query_write)
WITH_NOTHING(gptl_papilibraryinit_, GPTL_PAPIlibraryinit)
WITH_NUMBER(gptlsetutr_, GPTLsetutr)
WITH_NUMBER(gptlprint_mode_set_, GPTLprint_mode_set)
WITH_NUMBER(gptlpr_, GPTLpr)

int gptlsetoption_(const int *option, const int *value)
{
    return GPTLsetoption(*option, *value);
}

int gptlprefix_set_(const char *prefix, fortran_length length)
{
    return GPTLprefix_setf(prefix, length);
}

int gptlprefix_setf_(const char *prefix, const int *wanted, fortran_length length)
{
    return GPTLprefix_setf(prefix, MIN(*wanted, length));
}

int gptlstartf_(const char *name, const int *wanted, fortran_length length)
{
    return GPTLstartf(name, MIN(*wanted, length));
}

int gptlstopf_(const char *name, const int *wanted, fortran_length length)
{
    return GPTLstopf(name, MIN(*wanted, length));
}

int gptlstart_handle_(const char *name, void **handle, fortran_length length)
{
    return GPTLstartf_handle(name, length, handle);
}

int gptlstop_handle_(const char *name, void **handle, fortran_length length)
{
    return GPTLstopf_handle(name, length, handle);
}

int gptlstartf_handle_(const char *name, const int *wanted, void **handle, fortran_length length)
{
    return GPTLstartf_handle(name, MIN(*wanted, length), handle);
}

int gptlstopf_handle_(const char *name, const int *wanted, void **handle, fortran_length length)
{
    return GPTLstopf_handle(name, MIN(*wanted, length), handle);
}

int gptlstartstop_vals_(const char *name, const double *seconds, const int *count,
                        fortran_length length)
{
    return GPTLstartstop_valsf(name, length, *seconds, *count);
}

int gptlstartstop_valsf_(const char *name, const int *wanted, const double *seconds,
                         const int *count, fortran_length length)
{
    return GPTLstartstop_valsf(name, MIN(*wanted, length), *seconds, *count);
}

int gptlbarrier_(const int *communicator, const char *name, fortran_length length)
{
    return mpi_time_barrier(mpi_ranks_of_fortran(*communicator), NAME(name, length));
}

int gptlpr_file_(const char *file, fortran_length length)
{
    return GPTLpr_file(TEXT(file, length));
}

int gptlpr_summary_(const int *communicator)
{
    return files_write_summary(mpi_ranks_of_fortran(*communicator), FILES_SUMMARY);
}

int gptlpr_summary_file_(const int *communicator, const char *file, fortran_length length)
{
    return files_write_summary(mpi_ranks_of_fortran(*communicator), TEXT(file, length));
}

int gptlquery_(const char *name, const int *thread, int *count, int *on, double *wall, double *usr,
               double *sys, long long *counters, const int *counters_max, fortran_length length)
{
    return GPTLquery(NAME(name, length), *thread, count, on, wall, usr, sys, counters,
                     *counters_max);
}

int gptlquerycounters_(const char *name, const int *thread, long long *counters,
                       fortran_length length)
{
    return GPTLquerycounters(NAME(name, length), *thread, counters);
}

int gptlget_wallclock_(const char *name, const int *thread, double *seconds, fortran_length length)
{
    return GPTLget_wallclock(NAME(name, length), *thread, seconds);
}

int gptlget_eventvalue_(const char *name, const char *event, const int *thread, double *value,
                        fortran_length name_length, fortran_length event_length)
{
    return GPTLget_eventvalue(NAME(name, name_length), NAME(event, event_length), *thread, value);
}

int gptlget_nregions_(const int *thread, int *count)
{
    return GPTLget_nregions(*thread, count);
}

/* Fills a Fortran string. */
static void pad(char *string, fortran_length length, const char *text)
{
    size_t size = (size_t)MAX(length, 0);
    size_t kept = strnlen(text, size);

    memcpy(string, text, kept);
    memset(string + kept, ' ', size - kept);
}

int gptlget_regionname_(const int *thread, const int *region, char *name, fortran_length length)
{
    char found[NAME_LENGTH_MAX + 1];

    if (GPTLget_regionname(*thread, *region, found, sizeof(found)) < 0)
        return -1;
    pad(name, length, found);
    return 0;
}

int gptlstamp_(double *wall, double *usr, double *sys)
{
    return GPTLstamp(wall, usr, sys);
}

int gptlget_memusage_(int *size, int *rss, int *shared, int *text, int *data_and_stack)
{
    return GPTLget_memusage(size, rss, shared, text, data_and_stack);
}

int gptlprint_memusage_(const char *label, fortran_length length)
{
    return GPTLprint_memusage(TEXT(label, length));
}

int gptlevent_name_to_code_(const char *name, int *code, fortran_length length)
{
    return GPTLevent_name_to_code(TEXT(name, length), code);
}

int gptlevent_code_to_name_(const int *code, char *name, fortran_length length)
{
    char found[EVENT_NAME_SIZE];

    if (GPTLevent_code_to_name(*code, found) < 0)
        return -1;
    pad(name, length, found);
    return 0;
}

#pragma GCC visibility pop
