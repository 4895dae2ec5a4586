! Writes files in the working folder in each of Fortran's ways, and reads one back.
program io_units
  implicit none
  real :: field(50000)
  integer :: line, number

  field = 1
  open (10, file='text')
  open (11, file='records', form='unformatted')
  open (12, file='binary', access='stream')
  open (13, file='direct', access='direct', recl=400)
  do line = 1, 3000
    write (10, *) line
    write (11) field(1:10)
  end do
  write (12) field
  do line = 1, 20
    write (13, rec=line) field(1:100)
  end do
  close (10)
  open (10, file='text')
  do line = 1, 3000
    read (10, *) number
  end do
  print *, number
end program io_units
