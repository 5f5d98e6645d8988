/* Mistakes of a program, each made once on a small block. No allocator has to stop them. */
#include "commands/check/check_runner.h"
#include "commands/probe.h"

/* Enough blocks to push the victim out of a cache or a quarantine. */
enum { SIZE = 48, NEIGHBOURS = 16, LATER_BLOCKS = 4096, LATER_ROUNDS = 16 };

static char *neighbours[NEIGHBOURS];

static char *begin(void)
{
    for (size_t i = 0; i < NEIGHBOURS; i++)
        neighbours[i] = memset(probe_malloc(SIZE), 0, SIZE);
    char *victim = neighbours[NEIGHBOURS / 2];
    neighbours[NEIGHBOURS / 2] = NULL;
    return victim;
}

static void scribble(volatile char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = 0x41;
}

/* Many allocators notice only when they next touch the block, so the program carries on. */
static void carry_on(char *live_victim)
{
    static char *blocks[LATER_BLOCKS];
    probe_shared->misuse = MISUSE_DONE;
    probe_free(live_victim);
    for (int round = 0; round < LATER_ROUNDS; round++) {
        for (size_t i = 0; i < LATER_BLOCKS; i++)
            scribble(blocks[i] = probe_malloc(SIZE), 1);
        /* A block that was given out twice is freed once: a second mistake would not be ours. */
        for (size_t i = 0; i < LATER_BLOCKS; i++)
            memcpy(blocks[i], &i, sizeof i);
        for (size_t i = 0; i < LATER_BLOCKS; i++)
            if (memcmp(blocks[i], &i, sizeof i) != 0)
                return;
        for (size_t i = 0; i < LATER_BLOCKS; i++)
            probe_free(blocks[i]);
        for (size_t i = 0; round == 0 && i < NEIGHBOURS; i++)
            probe_free(neighbours[i]);
    }
}

void check_double_free(void)
{
    char *victim = begin();
    probe_free(victim);
    probe_announce_misuse();
    probe_free(victim);
    carry_on(NULL);
}

void check_invalid_free(void)
{
    char *victim = begin();
    probe_announce_misuse();
    probe_free(victim + 16);
    carry_on(NULL);
}

void check_overrun(void)
{
    char *victim = begin();
    probe_announce_misuse();
    scribble(victim + SIZE, 16);
    carry_on(victim);
}

void check_write_after_free(void)
{
    char *victim = begin();
    probe_free(neighbours[0]); /* so that the victim holds a link to another free block */
    neighbours[0] = NULL;
    probe_free(victim);
    probe_announce_misuse();
    scribble(victim, SIZE);
    carry_on(NULL);
}
