#pragma once

#include <stdint.h>
#include <time.h>

#define MEMSYS_SECOND_NS UINT64_C(1000000000)

static inline uint64_t memsys_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * MEMSYS_SECOND_NS + (uint64_t)now.tv_nsec;
}
