perfd-doctor(1) "perfd"

# NAME

perfd-doctor - show what works on this machine

# SYNOPSIS

*perfd doctor*

# DESCRIPTION

Shows which of perfd's sources work for this user on this machine. For each that falls back or is
off, it gives the reason and what would turn it on.

Run it where the job will run, since a login node often has other settings than a compute node.

# SEE ALSO

*perfd*(1), *perfd-list*(1), *perfd-run*(1)
