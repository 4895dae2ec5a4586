! The timers of GPTL, for Fortran in fixed or free form. gptl.h explains
! each name. Arguments are those of C, but that a communicator is a
! Fortran handle, a timer handle is an integer*8 that starts as 0, and
! gptlget_regionname takes no size. Trailing blanks do not count.

      integer, parameter :: GPTLsync_mpi = 0
      integer, parameter :: GPTLwall = 1
      integer, parameter :: GPTLcpu = 2
      integer, parameter :: GPTLabort_on_error = 3
      integer, parameter :: GPTLoverhead = 4
      integer, parameter :: GPTLdepthlimit = 5
      integer, parameter :: GPTLverbose = 6
      integer, parameter :: GPTLnarrowprint = 7
      integer, parameter :: GPTLpercent = 9
      integer, parameter :: GPTLpersec = 10
      integer, parameter :: GPTLmultiplex = 11
      integer, parameter :: GPTLdopr_preamble = 12
      integer, parameter :: GPTLdopr_threadsort = 13
      integer, parameter :: GPTLdopr_multparent = 14
      integer, parameter :: GPTLdopr_collision = 15
      integer, parameter :: GPTLprint_method = 16
      integer, parameter :: GPTL_IPC = 17
      integer, parameter :: GPTL_CI = 18
      integer, parameter :: GPTL_FPC = 19
      integer, parameter :: GPTL_FPI = 20
      integer, parameter :: GPTL_LSTPI = 21
      integer, parameter :: GPTL_DCMRT = 22
      integer, parameter :: GPTL_LSTPDCM = 23
      integer, parameter :: GPTL_L2MRT = 24
      integer, parameter :: GPTL_LSTPL2M = 25
      integer, parameter :: GPTL_L3MRT = 26
      integer, parameter :: GPTLprofile_ovhd = 27
      integer, parameter :: GPTLdopr_quotes = 28
      integer, parameter :: GPTLprint_mode = 50
      integer, parameter :: GPTLtablesize = 51
      integer, parameter :: GPTLmaxthreads = 52

      integer, parameter :: GPTLgettimeofday = 1
      integer, parameter :: GPTLnanotime = 2
      integer, parameter :: GPTLread_real_time = 3
      integer, parameter :: GPTLmpiwtime = 4
      integer, parameter :: GPTLclockgettime = 5
      integer, parameter :: GPTLpapitime = 6

      integer, parameter :: GPTLfirst_parent = 1
      integer, parameter :: GPTLlast_parent = 2
      integer, parameter :: GPTLmost_frequent = 3
      integer, parameter :: GPTLfull_tree = 4

      integer, parameter :: GPTLprint_write = 1
      integer, parameter :: GPTLprint_append = 2

      integer, external :: gptlsetoption
      integer, external :: gptlsetutr
      integer, external :: gptlinitialize
      integer, external :: gptlfinalize
      integer, external :: gptlreset
      integer, external :: gptlis_initialized
      integer, external :: gptlenable
      integer, external :: gptldisable
      integer, external :: gptlprefix_set
      integer, external :: gptlprefix_setf
      integer, external :: gptlprefix_unset
      integer, external :: gptlstart
      integer, external :: gptlstop
      integer, external :: gptlstart_handle
      integer, external :: gptlstop_handle
      integer, external :: gptlstartf
      integer, external :: gptlstopf
      integer, external :: gptlstartf_handle
      integer, external :: gptlstopf_handle
      integer, external :: gptlstartstop_vals
      integer, external :: gptlstartstop_valsf
      integer, external :: gptlbarrier
      integer, external :: gptlpr
      integer, external :: gptlpr_file
      integer, external :: gptlpr_summary
      integer, external :: gptlpr_summary_file
      integer, external :: gptlprint_mode_set
      integer, external :: gptlprint_mode_query
      integer, external :: gptlpr_set_append
      integer, external :: gptlpr_set_write
      integer, external :: gptlpr_query_append
      integer, external :: gptlpr_query_write
      integer, external :: gptlquery
      integer, external :: gptlquerycounters
      integer, external :: gptlget_wallclock
      integer, external :: gptlget_eventvalue
      integer, external :: gptlget_nregions
      integer, external :: gptlget_regionname
      integer, external :: gptlstamp
      integer, external :: gptlget_memusage
      integer, external :: gptlprint_memusage
      integer, external :: gptl_papilibraryinit
      integer, external :: gptlevent_name_to_code
      integer, external :: gptlevent_code_to_name
