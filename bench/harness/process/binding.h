/* Which file gives another process its malloc. The answer comes from that process's own memory:
 * the loader's list of objects is searched in the loader's order, for the first that defines it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One program of a process, from an exec to the next. */
typedef struct binding_image {
    int memory; /* stays readable if the process later changes its user; -1 if it never was */
    uintptr_t headers, header_count, loader;
    bool is_set_uid;
} binding_image;

typedef enum binding_kind {
    BINDING_LIBRARY,
    BINDING_OWN,     /* the program defines malloc itself */
    BINDING_STATIC,  /* it has no loader */
    BINDING_LOADING, /* the loader has not yet loaded a file that defines malloc */
    BINDING_HIDDEN   /* its memory may not be read, or it is a 32-bit program */
} binding_kind;

typedef struct binding {
    binding_kind kind;
    char library[1024]; /* as the loader names it */
} binding;

/* At the exec. */
binding_image binding_open(pid_t process);
binding binding_find(const binding_image *image);
void binding_close(binding_image *image);
