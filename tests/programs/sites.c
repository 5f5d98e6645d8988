/* A program whose allocation sites are known.
 *
 *   sites leaks                  leaks from three sites, and prints the report
 *   sites swap                   has a swap refused twice
 *   sites reopen                 closes every descriptor and opens files, with tracking on
 *   sites all|bytes FORMAT FILE  saves a profile of every allocation, or sampled by bytes
 */
#include <memsys.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SITE static __attribute__((noinline))

static void *volatile kept;

static inline __attribute__((always_inline)) void make_node(void)
{
    kept = memsys_alloc(40); /* site: node */
}

/* Three calls from one line, as an unrolled loop has. */
#define THREE_TIMES(call) (call, call, call)

SITE void leak_nodes(void)
{
    THREE_TIMES(make_node()); /* site: nodes */
}

SITE void leak_buffer(void)
{
    kept = memsys_realloc(memsys_alloc(1), 1, 5000); /* site: buffer */
}

static inline __attribute__((always_inline, artificial)) void *wrapper(size_t count)
{
    return memsys_alloc_zeroed(count, 30);
}

SITE void leak_table(void)
{
    kept = wrapper(10); /* site: table */
}

SITE void churn_small(void)
{
    for (int i = 0; i < 20000; i++)
        memsys_free(memsys_alloc(1000), 1000); /* site: small */
}

SITE void keep_large(void)
{
    for (int i = 0; i < 1000; i++)
        kept = memsys_alloc(5000); /* site: large */
}

static void check(memsys_status status)
{
    if (status != MEMSYS_OK) {
        fprintf(stderr, "%s\n", memsys_last_error());
        _exit(status == MEMSYS_LEAKED ? 1 : 2);
    }
}

static void leak(void)
{
    check(memsys_track_start());
    leak_nodes();
    leak_buffer();
    leak_table();
    memsys_free(memsys_alloc(77), 77);
}

static int swap_twice(void)
{
    const memsys_backend *other;
    check(memsys_backend_open("mimalloc", &other));
    leak();
    int refusals = 0;
    for (int i = 0; i < 2; i++)
        refusals += memsys_set_backend(other) == MEMSYS_BLOCKS_LIVE;
    return refusals != 2;
}

static int reopen(void)
{
    closefrom(3);
    check(memsys_track_start());
    int first = open("/dev/null", O_RDONLY);
    closefrom(3);
    int input = open("input", O_RDONLY);
    int output = open("output", O_WRONLY | O_CREAT, 0600);
    leak();
    printf("first %d, read %ld, written %ld\n", first, (long)lseek(input, 0, SEEK_CUR),
           (long)lseek(output, 0, SEEK_CUR));
    return fflush(stdout);
}

static memsys_report_format format_named(const char *name)
{
    static const char *const names[] = {"leaks", "top", "pprof", "folded", "folded-live"};
    size_t format = 0;
    while (format < sizeof names / sizeof *names && strcmp(names[format], name) != 0)
        format++;
    return (memsys_report_format)format;
}

/* It ends with _exit, so that LeakSanitizer does not report what is leaked on purpose. */
int main(int count, char **arguments)
{
    if (count == 4) {
        check(strcmp(arguments[1], "all") == 0 ? memsys_profile_start(1)
                                               : memsys_profile_start_bytes(500));
        churn_small();
        keep_large();
        memsys_profile *profile;
        check(memsys_profile_fetch(&profile));
        check(memsys_profile_save(profile, format_named(arguments[2]), arguments[3]));
    } else if (count == 2 && strcmp(arguments[1], "swap") == 0) {
        _exit(swap_twice());
    } else if (count == 2 && strcmp(arguments[1], "reopen") == 0) {
        _exit(reopen());
    } else {
        leak();
        check(memsys_track_report(0, stdout));
    }
    _exit(0);
}
