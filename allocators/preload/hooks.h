/* What the rest of the shim calls in start.c, which is built on all of it. */
#pragma once

/* Where a call goes. */
typedef enum shim_route {
    SHIM_UNDECIDED, /* a new process, or a forked child that has not noticed yet */
    SHIM_FAST,      /* the library's hot path and nothing else */
    SHIM_WATCHED,   /* something more must see each call */
    SHIM_STARTING,  /* the calls are the shim's own */
    SHIM_ASIDE,     /* to the allocator that the program has without the shim */
    SHIM_PROBING    /* in the copy of the process that finds what libc keeps */
} shim_route;

/* Starts the shim or notices a fork if need be, for any call of the program's may be its first. */
__attribute__((visibility("hidden"))) shim_route shim_current_route(void);
