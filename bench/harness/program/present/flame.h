/* Flame graphs in HTML. They are whole without the script, which adds zoom and search. */
#pragma once

#include "base/intern_table.h"
#include "profile/analyse/snapshot.h"

/* All zeros is an empty one. It is in the arena. */
typedef struct flame {
    struct flame_node *nodes;
    size_t count;
    intern_table keys;
} flame;

/* Every stack of a graph must be of one profile, which must last until it is written. */
void flame_add(flame *graph, const memsys_profile *profile, const memsys_stack *stack,
               double value);
/* Inside a section of a page that has the style, and the script at its end. */
void flame_write(FILE *stream, const flame *graph, const char *(*show)(double value));
extern const char flame_style[], flame_script[]; /* flame.css and flame.js */
