#include "render/progress.h"

#include "base/quantity.h"
#include "process/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

progress progress_begin(void)
{
    const char *terminal = getenv("TERM");
    return (progress){.visible =
                          isatty(STDERR_FILENO) && !(terminal && text_equal(terminal, "dumb")),
                      .started_ns = process_now_ns()};
}

void progress_show(progress *bar, double done, const char *activity)
{
    int64_t now = process_now_ns();
    if (!bar->visible || now - bar->drawn_ns < 100 * MILLISECOND)
        return;
    bar->drawn_ns = now;
    done = done < 1 ? done : 1;

    char left[32] = "-:--";
    if (done > 0 && now - bar->started_ns > 300 * MILLISECOND) {
        long seconds = (long)((double)(now - bar->started_ns) / 1e9 * (1 - done) / done + 0.5);
        snprintf(left, sizeof left, "%ld:%02ld", seconds / 60, seconds % 60);
    }
    int filled = (int)(done * BAR_WIDTH);
    char line[256];
    snprintf(line, sizeof line, "[%.*s%*s] %3d%%  %s left  %s", filled, "########################",
             BAR_WIDTH - filled, "", (int)(done * 100), left, text_printable(activity));
    struct winsize size;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K\r", width - 1, line);
}

void progress_clear(progress *bar)
{
    if (bar->visible && bar->drawn_ns)
        fputs("\r\033[K", stderr);
    bar->drawn_ns = 0;
}
