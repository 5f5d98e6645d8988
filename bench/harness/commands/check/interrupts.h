/* A race whose window is a few instructions wide is seldom met, and hardly ever on a busy machine,
 * where threads take turns. So a timer stops the calling thread thousands of times a second, at
 * whatever instruction it has come to, and lets the others run. A profiler's signals do the same.
 */
#pragma once

/* Gives up if there is no timer to be had. */
void interrupts_start(void);
void interrupts_stop(void);
