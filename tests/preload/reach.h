/* What the programs that test the scan share. */
#pragma once

#include "scenario.h"

#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
#define HELPER static __attribute__((noinline, unused))

enum { KEPT = 1000, LOST = 24 };

static void *volatile anchor;
static sem_t ready;

HELPER void *fresh(size_t size)
{
    void *block = calloc(1, size);
    REQUIRE(block != NULL);
    return kept(block);
}

/* Of what calls have left in the stack and the scratch registers, which any scanner would find. */
HELPER void wipe(void)
{
    char room[16384];
    kept(memset(room, 0, sizeof room));
    free(fresh(1));
    kept(memset(room, 0, sizeof room));
}

HELPER void lose(void)
{
    fresh(LOST);
}

HELPER void keep_in(void *volatile *place)
{
    *place = fresh(KEPT);
    lose();
}

static inline __attribute__((noreturn)) void rest(void)
{
    sem_post(&ready);
    for (;;)
        pause();
}

static inline void leave_running(void *(*run)(void *), void *argument)
{
    sem_init(&ready, 0, 0);
    start_thread(run, argument);
    while (sem_wait(&ready) != 0)
        continue;
}

static inline void *map(int flags)
{
    void *pages = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

HELPER uintptr_t disguised(void)
{
    lose();
    return ~(uintptr_t)fresh(KEPT);
}

#ifdef __aarch64__
#define LASTING_REGISTER "x21"
#define UNMASK "mvn %0, %0"
#define SPIN_WITH_VECTOR "mvn %0, %0; fmov d7, %0; mov %0, 0; 1: b 1b"
#else
#define LASTING_REGISTER "r13"
#define UNMASK "not %0"
#define SPIN_WITH_VECTOR "not %0; movq %0, %%xmm7; xor %0, %0; 1: pause; jmp 1b"
#endif

/* The compiler takes neither call for the end, so the value stays in its register. */
HELPER void hold_in_register(void (*volatile end)(int))
{
    uintptr_t masked = disguised();
    wipe();
    register uintptr_t block __asm__(LASTING_REGISTER) = masked;
    __asm__ volatile(UNMASK : "+r"(block));
    end(0);
    __asm__ volatile("" : : "r"(block));
}

static inline void rest_for(int status)
{
    (void)status;
    rest();
}

static inline void in_child(void (*run)(void))
{
    pid_t child = fork();
    if (child == 0) {
        run();
        wipe();
        exit(0);
    }
    REQUIRE(waitpid(child, NULL, 0) == child);
}

HELPER void *list_of(long length)
{
    void *head = NULL;
    while (length--) {
        void **node = fresh(LOST);
        *node = head;
        head = node;
    }
    return head;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

/* With WIPE set, it wipes the stack for the sake of scanners that read the frames of exit. */
#define WIPING_MAIN                                                                                \
    static NOT_INLINED int run_scenario(int count, char **arguments)                               \
    {                                                                                              \
        SCENARIOS(SCENARIO_CALL)                                                                   \
        return 64;                                                                                 \
    }                                                                                              \
    int main(int count, char **arguments)                                                          \
    {                                                                                              \
        int status = run_scenario(count, arguments);                                               \
        if (getenv("WIPE"))                                                                        \
            wipe();                                                                                \
        return status;                                                                             \
    }
