/* Stands in for a PAPI library that does not start. The linker defines its other functions. */
int PAPI_library_init(void);
const char *PAPI_strerror(void);

int PAPI_library_init(void)
{
    return -1;
}

const char *PAPI_strerror(void)
{
    return "it is broken";
}
