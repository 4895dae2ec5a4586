C     Makes the calls of gptl.inc that gptl_model.F90 does not, in
C     fixed form and with no MPI. It stops at the first wrong answer.
      program fixed
      implicit none
      include 'gptl.inc'
      character*20 name
      integer*8 handle, counts(1)
      integer calls, on, code, kib(5)
      double precision wall, usr, sys, value

      handle = 0
      call same(1, gptl_papilibraryinit(), 0)
      call same(2, gptlevent_name_to_code('perf::PAGE-FAULTS ', code),
     &          0)
      call same(3, gptlevent_code_to_name(code, name), 0)
      if (name .ne. 'perf::PAGE-FAULTS') stop 4
      call same(5, gptlsetoption(code, 1), 0)
      call same(6, gptlsetutr(gptlnanotime), 0)
      call same(7, gptlinitialize() + gptlis_initialized(), 1)
      call same(8, gptlprefix_setf('p:q', 2), 0)
      call same(9, gptlstartf('one two', 3) + gptlstop('one   '), 0)
      call same(10, gptlstartf_handle('one two', 4, handle), 0)
      call same(11, gptlstopf_handle('one', 3, handle), 0)
      call same(12, gptlstart('one') + gptlstopf('ones', 3), 0)
      call same(13, gptlstartstop_valsf('ones', 3, 100d0, 2), 0)
      call same(14, gptlquery('one ', -1, calls, on, wall, usr, sys,
     &                        counts, 1), 0)
      call same(15, 10 * calls + on, 50)
      call same(16, gptlget_wallclock('one ', 0, value), 0)
      if (value .ne. wall .or. wall .lt. 100) stop 17
      call same(18, gptlquerycounters('one', 0, counts), 0)
      call same(19, gptlget_eventvalue('one', name, 0, value), 0)
      if (value .ne. counts(1)) stop 20
      call same(21, gptlget_nregions(0, calls), 0)
      call same(22, calls, 1)
      call same(23, gptlget_regionname(0, 0, name), 0)
      if (name .ne. 'p:one') stop 24
      call same(25, gptldisable() + gptlstop('none') + gptlenable(), 0)
      call same(26, gptlstamp(wall, usr, sys), 0)
      call same(27, gptlget_memusage(kib(1), kib(2), kib(3), kib(4),
     &                               kib(5)), 0)
      call same(28, gptlprint_memusage('now  '), 0)
      call same(29, gptlprint_mode_set(gptlprint_append), 0)
      call same(30, gptlprint_mode_query(), gptlprint_append)
      call same(31, gptlpr_set_write(), 0)
      call same(32, 2 * gptlpr_query_append() + gptlpr_query_write(), 1)
      call same(33, gptlpr_set_append(), 0)
      call same(34, gptlpr_file('own.txt  ') + gptlpr_summary(0), 0)
      call same(35, gptlreset() + gptlfinalize(), 0)
      end

      subroutine same(check, got, wanted)
      integer check, got, wanted
      if (got .ne. wanted) then
        print *, 'check', check, 'gave', got
        stop 1
      end if
      end
