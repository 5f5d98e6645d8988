/* libc's own report of a failed assert() allocates, and could wait for a lock that the thread
 * holds.
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef NDEBUG
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    (void)line;
    const char *words[] = {file, ": ", function, ": Assertion failed: ", assertion, "\n"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (write(STDERR_FILENO, words[i], strlen(words[i])) < 0)
            break;
    abort();
}
#endif
