perfd-list(1) "perfd"

# NAME

perfd-list - list the views, counters or GPU counters

# SYNOPSIS

*perfd list views*++
*perfd list counters* [_WORD_]++
*perfd list gpu-counters* [*--chip* _CHIP_] [_WORD_]

# DESCRIPTION

*views*
	The views of *perfd-report*(1).

*counters*
	What *--counters* of *perfd-run*(1) can count on this machine.

*gpu-counters*
	What *--gpu-counters* can sample on this machine's GPUs.

With _WORD_, it lists the counters that have it in their name or description, and says why some of
them cannot be had.

# OPTIONS

*--chip* _CHIP_
	List the GPU counters of this chip, such as GH100. That needs CUPTI, but no GPU.

# EXIT STATUS

0 on success, 1 if no counter matches or none can be listed, and 2 on wrong usage.

# EXAMPLES

```
perfd list counters fault
```

# SEE ALSO

*perfd*(1), *perfd-doctor*(1), *perfd-run*(1)
