/* A program that is linked at a fixed address has its break in the first gigabyte or two. Ordinary
 * numbers then look like pointers into its heap, and would hide lost blocks from the scan. So the
 * break moves to where the kernel puts that of a position-independent program. */
#include "preload/next.h"
#include "preload/shim.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { STATE = 3, START_CODE = 26, END_CODE, START_STACK };
enum { START_DATA = 45, END_DATA, START_BRK, ARG_START, ARG_END, ENV_START, ENV_END, FIELDS };

static bool read_fields(uint64_t fields[FIELDS])
{
    char text[24 * FIELDS];
    long file = memsys_open_bare("/proc/self/stat");
    if (file < 0)
        return false;
    long size = syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);
    text[size > 0 ? size : 0] = '\0';
    const char *at = strrchr(text, ')');
    for (size_t i = STATE; at && i < FIELDS; i++)
        if ((at = strchr(at, ' ')))
            fields[i] = strtoull(++at, NULL, 10);
    return at != NULL;
}

void shim_raise_low_break(void)
{
    uint64_t fields[FIELDS], low = (uintptr_t)shim_next.sbrk(0);
    if (low > UINT32_MAX || !shim_sandbox_allows_scan() || !read_fields(fields) ||
        fields[START_BRK] != low)
        return;
    uint64_t high = fields[START_STACK] / 3 * 2 & -(uint64_t)SHIM_PAGE;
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
        shim_next.brk((void *)high); /* libc remembers the break */
}
