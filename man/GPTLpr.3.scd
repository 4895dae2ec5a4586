GPTLpr(3) "perfd"

# NAME

GPTLpr, GPTLpr_file, GPTLpr_summary, GPTLpr_summary_file, GPTLprint_mode_set, GPTLprint_mode_query,
GPTLpr_set_append, GPTLpr_set_write, GPTLpr_query_append, GPTLpr_query_write - write GPTL's files

# SYNOPSIS

```
#include <gptl.h>

int GPTLpr(int id);
int GPTLpr_file(const char *file);
int GPTLpr_summary(MPI_Comm communicator);
int GPTLpr_summary_file(MPI_Comm communicator, const char *file);

int GPTLprint_mode_set(int mode);
int GPTLprint_mode_query(void);
int GPTLpr_set_append(void);
int GPTLpr_set_write(void);
int GPTLpr_query_append(void);
int GPTLpr_query_write(void);
```

# DESCRIPTION

*GPTLpr*() writes the process's timers to timing._id_, and *GPTLpr_file*() to _file_.

All ranks call *GPTLpr_summary*() or *GPTLpr_summary_file*(). The first of them writes their timers,
which may differ, to timing.summary or _file_. Where MPI is not running, the caller writes its own.

The _mode_ says whether a file is replaced, *GPTLprint_write*, or added to, *GPTLprint_append*.
*GPTLpr_set_write*() and *GPTLpr_set_append*() set it too.

*perfd-export*(1) makes the same files from a recording, even of a job that was killed.

# RETURN VALUE

*GPTLprint_mode_query*() returns the mode, and the other two queries 1 or 0. The rest return 0, or -1
after a line on standard error. The text of a file that cannot be written goes there too.

# SEE ALSO

*perfd-export*(1), *gptl*(3), *GPTLsetoption*(3)
