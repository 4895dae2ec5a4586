/*
 * Lets a module load under a glibc that is older than the build's, as from the bundle. These
 * functions have got new versions since 2.17, and are imported with none. The build puts this file
 * before each source, and links the libraries that used to hold them.
 */
#pragma once

#define ANY_VERSION(name) __asm__(".weak " #name "\n.symver " #name "," #name "@")

ANY_VERSION(dladdr);
ANY_VERSION(dladdr1);
ANY_VERSION(dlerror);
ANY_VERSION(dlinfo);
ANY_VERSION(dlmopen);
ANY_VERSION(dlopen);
ANY_VERSION(dlsym);
ANY_VERSION(glob64);
ANY_VERSION(pthread_condattr_setclock);
ANY_VERSION(pthread_create);
ANY_VERSION(pthread_getspecific);
ANY_VERSION(pthread_key_create);
ANY_VERSION(pthread_mutex_timedlock);
ANY_VERSION(pthread_setname_np);
ANY_VERSION(pthread_setspecific);
ANY_VERSION(pthread_sigmask);
ANY_VERSION(pthread_timedjoin_np);
