/* A program of named scenarios, which knows nothing of memsys: PROGRAM SCENARIO [ARGUMENT]... */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) scenario_require(condition, #condition, __LINE__)
#define NOT_INLINED __attribute__((noinline))

static inline void scenario_require(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, condition);
        abort();
    }
}

/* Makes the compiler believe that the block is used. */
static inline void *kept(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

/* A scenario gets the arguments after its name. Its file defines SCENARIOS(X) first. */
#define SCENARIO_CALL(name)                                                                        \
    if (count > 1 && strcmp(arguments[1], #name) == 0) {                                           \
        name(arguments + 2);                                                                       \
        return 0;                                                                                  \
    }
#define SCENARIO_MAIN                                                                              \
    int main(int count, char **arguments)                                                          \
    {                                                                                              \
        SCENARIOS(SCENARIO_CALL)                                                                   \
        return 64;                                                                                 \
    }
#define SCENARIO(name) static NOT_INLINED void name(__attribute__((unused)) char **arguments)
