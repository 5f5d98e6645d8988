#include "benchmark/measure/worker/resident.h"

#include "base/system_file.h"
#include "process/memory.h"

#include <fcntl.h>
#include <unistd.h>

int64_t resident_now(void)
{
    process_memory memory;
    return memory_read(0, &memory) == MEMORY_READ ? memory.resident : -1;
}

int64_t resident_peak(void)
{
    process_memory memory;
    return memory_read(0, &memory) == MEMORY_READ ? memory.peak : -1;
}

/* memory_visit would allocate. */
int64_t resident_in_huge_pages(void)
{
    int64_t kibibytes = system_file_number("/proc/self/smaps_rollup", "AnonHugePages:");
    return kibibytes < 0 ? -1 : kibibytes * 1024;
}

void resident_reset_peak(void)
{
    int file = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        (void)!write(file, "5", 1);
        close(file);
    }
}
