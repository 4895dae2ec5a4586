/* What the core and the modules ask of the compiler. */
#pragma once

#define AGENT_EXPORT __attribute__((visibility("default")))
/* Declaring a shared variable hidden saves a load on each use. */
#define AGENT_HIDDEN __attribute__((visibility("hidden")))
/* It is reached with no call. The loader keeps room for a few of these in late libraries too. */
#define AGENT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Compiles a function for size, in a file that is compiled for speed. */
#define AGENT_RARE __attribute__((cold))
/* Keeps a function's variables and saved registers out of its caller. */
#define AGENT_NOINLINE __attribute__((noinline))
/* For a part of an entry point, which needs that one's frame or its constant arguments. */
#define HOT_INLINE static inline __attribute__((always_inline))
