/* Bytes over time, drawn in text. */
#pragma once

#include "render/page.h"

typedef struct plot_point {
    double seconds, bytes;
} plot_point;

/* `what` starts the caption. Points in the warm-up, which may be 0, are drawn as dots. */
void plot_write(const page *to, const plot_point *points, size_t count, double warm_up_seconds,
                const char *what);
