#include "benchmark/measure/worker/usage.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "base/system_file.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * 1000;
}

int64_t usage_process_cpu(void)
{
    return (int64_t)memsys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t usage_thread_cpu(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? (int64_t)memsys_clock_ns(clock) : 0;
}

/* The kernel goes on counting a thread for a moment after it has been joined. */
bool usage_has_more_threads(size_t known)
{
    for (unsigned look = 0; look < 3; look++) {
        if (system_file_number("/proc/self/status", "Threads:") <= (int64_t)known)
            return false;
        usleep(look * 2000U);
    }
    return system_file_number("/proc/self/status", "Threads:") > (int64_t)known;
}

void usage_add_process(team_result *result, int sign)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    result->cpu_ns += sign * usage_process_cpu();
    result->user_ns += sign * nanoseconds(usage.ru_utime);
    result->system_ns += sign * nanoseconds(usage.ru_stime);
    result->minor_faults += sign * usage.ru_minflt;
    result->major_faults += sign * usage.ru_majflt;
    result->context_switches += sign * (usage.ru_nvcsw + usage.ru_nivcsw);
    kernel_calls_add(result->kernel_calls, sign);
}

thread_usage usage_of_thread(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    char buffer[128];
    const char *line = system_file_find("/proc/thread-self/schedstat", "", buffer, sizeof buffer);
    const char *second = line ? strchr(line, ' ') : NULL;
    return (thread_usage){(int64_t)memsys_clock_ns(CLOCK_THREAD_CPUTIME_ID),
                          second ? strtoll(second, NULL, 10) : 0, usage.ru_nvcsw, gettid()};
}

/* A thread that never slept lost whatever it did not run, which includes what a hypervisor took.
 * One that slept may have waited for the allocator's locks, and that time is the allocator's. */
int64_t usage_lost_cpu(thread_usage before, thread_usage after, int64_t wall_ns)
{
    if (after.thread_id != before.thread_id)
        return 0;
    int64_t lost = after.sleeps == before.sleeps ? wall_ns - (after.cpu_ns - before.cpu_ns)
                                                 : after.queued_ns - before.queued_ns;
    return lost < 0 ? 0 : lost < wall_ns ? lost : wall_ns;
}
