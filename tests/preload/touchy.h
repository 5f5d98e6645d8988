/* What the programs that notice a careless shim have in common. */
#pragma once

#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */

enum { GUARD = 1 << 16, PAINT = 0xA5 };

static inline bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static inline void await(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static NOT_INLINED __attribute__((unused)) void use_heap(void)
{
    void *block = kept(realloc(kept(malloc(40)), 5000));
    free(kept(calloc(3, 8)));
    free(kept(aligned_alloc(64, 64)));
    free(block);
}

static NOT_INLINED __attribute__((unused)) void lose(size_t size)
{
    kept(malloc(size));
}

/* With a guard on either side. */
static inline stack_t make_stack(size_t size)
{
    char *all = mmap(NULL, size + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(all != MAP_FAILED && mprotect(all + GUARD, size, PROT_READ | PROT_WRITE) == 0);
    return (stack_t){.ss_sp = memset(all + GUARD, PAINT, size), .ss_size = size};
}

static inline void run_on(stack_t stack, void (*function)(void))
{
    static ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = stack;
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    swapcontext(&caller, &fiber);
}

static inline void install_filter(const uint32_t *calls, size_t count, uint32_t listed,
                                  uint32_t others)
{
    struct sock_filter steps[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t i = 0; i < count; i++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){length, steps}) ==
            0);
}

#define FILTER(listed, others, ...)                                                                \
    install_filter((uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__} / sizeof(uint32_t),  \
                   SECCOMP_RET_##listed, SECCOMP_RET_##others)

/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-optin.portability.UnixAPI) */
