/* The functions that the shim passes its calls on to: libc's, or those of a library that is
 * preloaded after it. All are found as the shim starts. A later search would need the loader's
 * lock, and after a dlopen with RTLD_DEEPBIND it would find the shim's own: see linkage.c. */
#pragma once

#include "preload/hooks.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

/* This is what pthread_atfork calls. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *owner);

// clang-format off
#define SHIM_NEXT_FUNCTIONS(X) \
    X(syscall) X(mmap) X(munmap) X(mremap) X(sbrk) X(brk) X(shmat) \
    X(malloc) X(calloc) X(realloc) X(free) X(malloc_usable_size) X(posix_memalign) \
    X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(daemon) \
    X(__register_atfork) X(wait4) X(waitid) X(pthread_create) X(thrd_create) \
    X(sigaction) X(signal) X(__sysv_signal) X(swapcontext) X(setcontext) \
    X(dlopen) X(dlmopen) X(ptrace) X(fclose) X(prlimit)
// clang-format on

extern __attribute__((visibility("hidden"))) struct shim_next {
#define X(name) __typeof__(name) *name;
    SHIM_NEXT_FUNCTIONS(X)
#undef X
} shim_next;

/* For a call that may be the program's first, and has no other reason to start the shim. */
#define SHIM_NEXT(name) (shim_next.name ? shim_next.name : (shim_current_route(), shim_next.name))
