/*
 * GPTL's timers, as CESM and E3SM use them. Build with `pkg-config --cflags --libs perfd-gptl`.
 *
 * Unless it says otherwise, a call returns 0, or -1 after a line on standard error. A negative
 * thread is the caller's. Names count up to 127 characters, with their prefix.
 */
#ifndef GPTL_H
#define GPTL_H

/* One library serves Open MPI, the MPICH family, and programs with no MPI. */
#ifndef GPTL_COMMUNICATOR
#if defined(HAVE_MPI) || defined(SPMD)
#include <mpi.h>
#elif defined(__has_include)
#if __has_include(<mpi.h>)
#include <mpi.h>
#endif
#endif
#ifdef MPI_COMM_WORLD
#define GPTL_COMMUNICATOR MPI_Comm
#else
#define GPTL_COMMUNICATOR int
#endif
#endif

/* For GPTLsetoption. Each is off unless a default is given. */
typedef enum {
    GPTLsync_mpi = 0,       /* Under perfd-run, time MPI calls, and the wait before collectives. */
    GPTLwall = 1,           /* Print wall time (on). */
    GPTLcpu = 2,            /* Keep the process's user and system time. */
    GPTLabort_on_error = 3, /* Exit in place of returning -1. */
    GPTLoverhead = 4,       /* Print an estimate of what the timers cost (on). */
    GPTLdepthlimit = 5,     /* Leave out timers that lie deeper than this (none). */
    GPTLverbose = 6,        /* Tell of initialize, reset and finalize. */
    GPTLnarrowprint = 7,    /* Counters take 8 columns, and not 16 (on). */
    GPTLpercent = 9,        /* Print times as shares of thread 0's first timer. */
    GPTLpersec = 10,        /* Print counters in millions per second too (on). */
    GPTLmultiplex = 11,     /* Let hardware counters take turns with those of others. */
    GPTLdopr_preamble = 12, /* Begin files with an explanation (on). */
    GPTLdopr_threadsort = 13, /* Print the table that is sorted by timer (on). */
    GPTLdopr_multparent = 14, /* Print the parents of timers that have several (on). */
    GPTLdopr_collision = 15,  /* Has no effect. */
    GPTLprint_method = 16,    /* A Method (GPTLmost_frequent). */
    GPTL_IPC = 17,            /* PAPI_TOT_INS / PAPI_TOT_CYC */
    GPTL_CI = 18,             /* PAPI_FP_OPS / PAPI_LST_INS */
    GPTL_FPC = 19,            /* PAPI_FP_OPS / PAPI_TOT_CYC */
    GPTL_FPI = 20,            /* PAPI_FP_OPS / PAPI_TOT_INS */
    GPTL_LSTPI = 21,          /* PAPI_LST_INS / PAPI_TOT_INS */
    GPTL_DCMRT = 22,          /* PAPI_L1_DCM / PAPI_L1_DCA */
    GPTL_LSTPDCM = 23,        /* PAPI_LST_INS / PAPI_L1_DCM */
    GPTL_L2MRT = 24,          /* PAPI_L2_TCM / PAPI_L2_TCA */
    GPTL_LSTPL2M = 25,        /* PAPI_LST_INS / PAPI_L2_TCM */
    GPTL_L3MRT = 26,          /* PAPI_L3_TCM / PAPI_L3_TCR */
    GPTLprofile_ovhd = 27,    /* Measure what thread 0's timers cost. */
    GPTLdopr_quotes = 28,     /* Print names in double quotes. */
    GPTLprint_mode = 50,      /* A PRMode (GPTLprint_write). */
    GPTLtablesize = 51,       /* These two have no effect: tables grow as needed. */
    GPTLmaxthreads = 52
} Option;

/* For GPTLsetutr. perfd's own clock serves them all. */
typedef enum {
    GPTLgettimeofday = 1,
    GPTLnanotime = 2,
    GPTLread_real_time = 3,
    GPTLmpiwtime = 4,
    GPTLclockgettime = 5,
    GPTLpapitime = 6
} Funcoption;

/* Under which of its parents a timer is printed. */
typedef enum {
    GPTLfirst_parent = 1,
    GPTLlast_parent = 2,
    GPTLmost_frequent = 3,
    GPTLfull_tree = 4
} Method;

typedef enum {
    GPTLprint_write = 1,
    GPTLprint_append = 2
} PRMode;

#ifdef __cplusplus
extern "C" {
#endif

/* Before GPTLinitialize. An event's code as the option turns that counter on. */
int GPTLsetoption(int option, int value);
int GPTLsetutr(int clock);

/* These are for one thread, while no other uses a timer. */
int GPTLinitialize(void);
int GPTLfinalize(void); /* It also restores the options' defaults. */
int GPTLreset(void);    /* It zeroes all timers, and turns off those that are on. */

int GPTLis_initialized(void); /* Returns 1 or 0. */
int GPTLenable(void);
int GPTLdisable(void);

/* Outside parallel regions, for all threads. Inside, after that one and for the caller alone. */
int GPTLprefix_set(const char *prefix);
int GPTLprefix_setf(const char *prefix, int length);
int GPTLprefix_unset(void);

/* A handle starts null. A name with a length needs no null byte, and loses its trailing blanks. */
int GPTLstart(const char *name);
int GPTLstop(const char *name);
int GPTLstart_handle(const char *name, void **handle);
int GPTLstop_handle(const char *name, void **handle);
int GPTLstartf(const char *name, int length);
int GPTLstopf(const char *name, int length);
int GPTLstartf_handle(const char *name, int length, void **handle);
int GPTLstopf_handle(const char *name, int length, void **handle);

/* Adds time and calls that were measured elsewhere. */
int GPTLstartstop_vals(const char *name, double seconds, int count);
int GPTLstartstop_valsf(const char *name, int length, double seconds, int count);

/* Times a barrier. */
int GPTLbarrier(GPTL_COMMUNICATOR communicator, const char *name);

int GPTLpr(int id); /* Writes timing.ID. */
int GPTLpr_file(const char *file);
/* All ranks call these, and the first writes timing.summary, or the file. */
int GPTLpr_summary(GPTL_COMMUNICATOR communicator);
int GPTLpr_summary_file(GPTL_COMMUNICATOR communicator, const char *file);

int GPTLprint_mode_set(int mode);
int GPTLprint_mode_query(void); /* Returns a PRMode. */
int GPTLpr_set_append(void);
int GPTLpr_set_write(void);
int GPTLpr_query_append(void); /* These two return 1 or 0. */
int GPTLpr_query_write(void);

/* The figures are those of the calls that have ended. */
int GPTLquery(const char *name, int thread, int *count, int *on, double *wall, double *usr,
              double *sys, long long *counters, int counters_max);
int GPTLquerycounters(const char *name, int thread, long long *counters);
int GPTLget_wallclock(const char *name, int thread, double *seconds);
int GPTLget_eventvalue(const char *name, const char *event, int thread, double *value);
int GPTLget_nregions(int thread, int *count);
/* Regions count from 0. A name that fills `size` gets no null byte. */
int GPTLget_regionname(int thread, int region, char *name, int size);

/* The seconds since GPTLinitialize, and the process's user and system time. */
int GPTLstamp(double *wall, double *usr, double *sys);

/* In KiB. */
int GPTLget_memusage(int *size, int *rss, int *shared, int *text, int *data_and_stack);
int GPTLprint_memusage(const char *label);

int GPTL_PAPIlibraryinit(void);
int GPTLevent_name_to_code(const char *name, int *code);
int GPTLevent_code_to_name(int code, char *name); /* It writes up to 128 bytes. */

#ifdef __cplusplus
}
#endif

#endif
