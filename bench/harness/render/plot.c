#include "render/plot.h"

#include "base/quantity.h"

#include <math.h>

enum { PLOT_COLUMNS = 72, PLOT_LINES = 6, PLOT_LABEL = 10 };

void plot_write(const page *to, const plot_point *points, size_t count, double warm_up_seconds,
                const char *what)
{
    double lowest = INFINITY;
    double highest = -INFINITY;
    double latest = 1e-6;
    for (const plot_point *point = points; point < points + count; point++) {
        lowest = fmin(lowest, point->bytes);
        highest = fmax(highest, point->bytes);
        latest = fmax(latest, point->seconds);
    }
    /* A range of at least a tenth of the top, or a page of jitter would fill the plot. */
    lowest = fmin(lowest, highest * 0.9);
    char grid[PLOT_LINES][PLOT_COLUMNS];
    memset(grid, ' ', sizeof grid);
    for (const plot_point *point = points; point < points + count; point++) {
        double moment = fmax(point->seconds, 0);
        double height = (point->bytes - lowest) / fmax(highest - lowest, 1);
        grid[lround(height * (PLOT_LINES - 1))][lround(moment / latest * (PLOT_COLUMNS - 1))] =
            moment < warm_up_seconds ? '.' : '*';
    }
    text_list lines = {0};
    for (int line = PLOT_LINES - 1; line >= 0; line--) {
        int length = PLOT_COLUMNS;
        while (length && grid[line][length - 1] == ' ')
            length--;
        text_list_format(&lines, "%*s |%.*s", PLOT_LABEL,
                         line == PLOT_LINES - 1 ? show_bytes(highest)
                         : line == 0            ? show_bytes(lowest)
                                                : "",
                         length, grid[line]);
    }
    text_list_format(&lines, "%*s  %s, over %s%s", PLOT_LABEL, "", what,
                     show_duration(latest * SECOND),
                     warm_up_seconds > 0 ? "; dots are the warm-up" : "");
    to->verbatim(to, text_join(lines, "\n"));
}
