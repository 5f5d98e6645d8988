#include "benchmark/measure/worker/resident.h"

#include "base/system_file.h"

#include <fcntl.h>
#include <unistd.h>

static int64_t bytes_in(const char *path, const char *key)
{
    int64_t kibibytes = system_file_number(path, key);
    return kibibytes < 0 ? -1 : kibibytes * 1024;
}

int64_t resident_now(void)
{
    return bytes_in("/proc/self/status", "VmRSS:");
}

int64_t resident_peak(void)
{
    return bytes_in("/proc/self/status", "VmHWM:");
}

int64_t resident_in_huge_pages(void)
{
    return bytes_in("/proc/self/smaps_rollup", "AnonHugePages:");
}

void resident_reset_peak(void)
{
    int file = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        (void)!write(file, "5", 1);
        close(file);
    }
}
