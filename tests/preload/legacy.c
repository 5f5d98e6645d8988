/* A program with an old leak, of which macros make later versions. */
#include <stdlib.h>
#include <string.h>

#ifndef LEAKS
#define LEAKS 20
#endif
#ifndef SIZE
#define SIZE 100
#endif
#ifndef CALLS
#define CALLS 1000
#endif
#ifndef BUFFER
#define BUFFER 100000
#endif
#ifdef MOVED
#line 100
#endif

static void *volatile kept, *volatile last;

static void old_leak(void)
{
    for (int i = 0; i < LEAKS; i++)
        last = malloc(SIZE);
#ifdef SECOND
    last = malloc(1);
#endif
}

static void new_leak(void)
{
#ifdef NEW_LEAK
    last = strdup("seven..");
#endif
}

static void fill_cache(void)
{
    kept = malloc(500);
#ifdef DROPPED
    kept = NULL;
#endif
}

static void churn(void)
{
    for (int i = 0; i < CALLS; i++)
        free(last = malloc(8));
}

static void use_buffer(void)
{
    free(last = malloc(BUFFER));
}

int main(void)
{
    old_leak();
    new_leak();
    fill_cache();
    churn();
    use_buffer();
    last = NULL;
#ifdef FAILS
    return 3;
#endif
}
