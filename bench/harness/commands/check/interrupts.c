#include "commands/check/interrupts.h"

#include "process/channel.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { SIGNAL = SIGVTALRM, RUN_NS = 30000, PAUSE_NS = 20000 };

static __thread timer_t timer;

/* The timer is set anew after each pause, so the thread advances however slow signals are. */
static void set_timer(void)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = RUN_NS}, NULL);
}

static void pause_briefly(int number)
{
    (void)number;
    int saved = errno;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    set_timer();
    errno = saved;
}

static void mask(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGNAL);
    pthread_sigmask(how, &signals, NULL);
}

void interrupts_start(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL};
    event._sigev_un._tid = gettid();
    sigaction(SIGNAL, &(struct sigaction){.sa_handler = pause_briefly, .sa_flags = SA_RESTART},
              NULL);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        channel_give_up("cannot create a timer: %s; raise the limit (ulimit -i)", strerror(errno));
    mask(SIG_UNBLOCK);
    set_timer();
}

void interrupts_stop(void)
{
    mask(SIG_BLOCK);
    timer_delete(timer);
}
