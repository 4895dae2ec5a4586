/*
 * To be linked into a program that runs across nodes. Over TCP, MPICH 4.0 often hangs in
 * MPI_Finalize, with or without perfd: one rank flushes its connections while the other has gone on
 * to the launcher's barrier and no longer answers. This leaves the flush out.
 */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint);

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
