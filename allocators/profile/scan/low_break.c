/* A program that is linked at a fixed address has its break in the first gigabyte or two. Ordinary
 * numbers then look like pointers into its heap, and would hide lost blocks from the scan. So the
 * break moves to where the kernel puts that of a position-independent program. */
#include "profile/scan/target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { STATE = 3, START_CODE = 26, END_CODE, START_STACK };
enum { START_DATA = 45, END_DATA, START_BRK, ARG_START, ARG_END, ENV_START, ENV_END, FIELDS };

static bool read_fields(uint64_t fields[FIELDS])
{
    char text[24 * FIELDS];
    const char *at = memsys_read_stat("/proc/self/stat", text, sizeof text);
    for (size_t i = STATE; at && i < FIELDS; i++)
        if ((at = strchr(at, ' ')))
            fields[i] = strtoull(++at, NULL, 10);
    return at != NULL;
}

void memsys_scan_raise_break(int (*libc_brk)(void *end))
{
    uint64_t fields[FIELDS], low = (uint64_t)syscall(SYS_brk, 0);
    if (!memsys_is_low(low) || !read_fields(fields) || fields[START_BRK] != low)
        return;
    uint64_t high = fields[START_STACK] / 3 * 2 & -(uint64_t)getpagesize();
    /* Only the call that sets all of these at once needs no privilege. */
    struct prctl_mm_map map = {.start_code = fields[START_CODE],
                               .end_code = fields[END_CODE],
                               .start_data = fields[START_DATA],
                               .end_data = fields[END_DATA],
                               .start_brk = high,
                               .brk = high,
                               .start_stack = fields[START_STACK],
                               .arg_start = fields[ARG_START],
                               .arg_end = fields[ARG_END],
                               .env_start = fields[ENV_START],
                               .env_end = fields[ENV_END],
                               .exe_fd = UINT32_MAX};
    if (prctl(PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0) == 0)
        libc_brk((void *)high); /* libc remembers the break */
}
