/* Takes the pauses out of a program's history, and closes the gaps. A pause is a stretch in which
 * it allocated next to nothing, and which is long enough to hide a leak from a window. */
#pragma once

#include "statistics/growth.h"

/* The points that are judged. Both arrays are in the arena. */
typedef struct point_selection {
    size_t *indices;
    double *seconds; /* less the pauses before each */
    size_t count;
} point_selection;

typedef enum pause_kind {
    PAUSES_NONE,
    PAUSES_IDLE,  /* those in which it used next to no CPU time either */
    PAUSES_QUIET, /* all of them: it may be polling, or serving without the allocator */
} pause_kind;

/* The series must have a point. The first one always stays. */
point_selection pauses_remove(growth_series series, pause_kind kind);
