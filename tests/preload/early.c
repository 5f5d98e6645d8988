/* Allocates before main and after it. With an argument, it does so even before libc's own
 * initialisation; without, it forks. It is not position-independent, and takes malloc's address. */
#include "scenario.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

extern void *early_library_block;
static void *first;

static void before_all(int count, char **arguments, char **environment)
{
    (void)arguments;
    (void)environment;
    void *(*volatile allocate)(size_t) = malloc;
    if (count > 1)
        first = allocate(10);
}

static __attribute__((used, section(".preinit_array"))) __typeof__(before_all) *entry = before_all;

int main(int count, char **arguments)
{
    (void)arguments;
    REQUIRE(early_library_block && getenv("PATH"));
    free(first);
    if (count == 1 && fork() == 0)
        _exit(0);
    wait(NULL);
    puts(program_invocation_short_name);
    return 0;
}
