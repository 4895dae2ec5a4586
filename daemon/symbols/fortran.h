/* Recognises the symbols that Fortran compilers make for a module's procedures. */
#pragma once

/* Returns "module::name", allocated, or null if the symbol is not of such a form. */
char *fortran_demangle(const char *symbol);
