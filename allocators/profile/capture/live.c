/* Addresses are dealt to shards 64 KiB at a time. Allocators give each thread regions of its own,
 * so threads seldom meet at a spinlock or share a cache line.
 *
 * The slabs in the store are the truth. Buckets and the vacant list only index them, and are
 * rebuilt from them to grow, to forget, and after a fork. */
#include "profile/capture/live.h"

#include "base/host.h"
#include "base/pages.h"
#include "profile/capture/spinlock.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

enum { REGION_SHIFT = 16, FIRST_BUCKET_BITS = 6, FILTER_SIZE = 1 << (32 - MEMSYS_FILTER_SHIFT) };

typedef struct __attribute__((aligned(128))) shard {
    memsys_spinlock spinlock;
    unsigned bucket_bits;
    uint32_t count;
    memsys_store_ref vacant;
    memsys_store_ref *buckets;
} shard;

uint8_t *memsys_live_filter;
static shard *shards;
static uint64_t first_tracked_mark = UINT64_MAX;

/* From the low 32 bits alone, so that one spinlock covers all who write a byte of the filter. */
static shard *shard_of(uint64_t address)
{
    return &shards[((uint32_t)address >> REGION_SHIFT) * 0x9E3779B1U >> (32 - MEMSYS_SHARD_BITS)];
}

static memsys_store_ref *bucket_of(const shard *part, uint64_t address)
{
    return &part->buckets[address * 0x9E3779B97F4A7C15U >> (64 - part->bucket_bits)];
}

/* A count that has reached the top stays there, which costs time and never a record. */
static void count_in_filter(uint64_t address, int change)
{
    uint8_t *count = memsys_live_filter_at(address);
    uint8_t before = __atomic_load_n(count, __ATOMIC_RELAXED);
    assert(before > 0 || change > 0);
    if (before != UINT8_MAX)
        __atomic_store_n(count, (uint8_t)(before + change), __ATOMIC_RELAXED);
}

static void push(memsys_store_ref *list, memsys_stored_block *block, memsys_store_ref ref)
{
    block->next = *list;
    *list = ref;
}

static void vacate(memsys_stored_block *block)
{
    uint64_t address = block->allocation.address;
    __atomic_store_n(&block->allocation.address, 0, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memsys_store_note_extent(memsys_own_store, block);
    count_in_filter(address, -1);
}

static void index_slab(memsys_store *store, shard *part, memsys_store_ref slab, bool keep_samples)
{
    for (memsys_store_ref ref = slab + 1; ref <= slab + MEMSYS_SLAB_BLOCKS; ref++) {
        memsys_stored_block *block = memsys_store_at(store, ref);
        if (block->mark < __atomic_load_n(&first_tracked_mark, __ATOMIC_RELAXED))
            block->mark = 0;
        if (!keep_samples)
            block->sample = 0;
        if (block->allocation.address && !block->mark && !block->sample)
            vacate(block);
        uint64_t address = block->allocation.address;
        push(address ? bucket_of(part, address) : &part->vacant, block, ref);
        part->count += address != 0;
    }
}

static void rebuild(memsys_store *store, shard *part, bool keep_samples)
{
    if (!part->buckets)
        return;
    memset(part->buckets, 0, sizeof *part->buckets << part->bucket_bits);
    part->count = part->vacant = 0;
    for (memsys_store_ref slab = store->slabs[part - shards]; slab;
         slab = ((memsys_slab *)memsys_store_at(store, slab))->next)
        index_slab(store, part, slab, keep_samples);
}

/* Without room for more buckets, the chains grow longer. */
static void add_buckets(memsys_store *store, shard *part)
{
    unsigned bits = part->buckets ? part->bucket_bits + 2 : FIRST_BUCKET_BITS;
    memsys_store_ref buckets = memsys_store_take(store, sizeof *part->buckets << bits);
    if (!buckets)
        return;
    /* In this order, a forked child never has more bits than buckets. */
    part->buckets = memsys_store_at(store, buckets);
    __atomic_store_n(&part->bucket_bits, bits, __ATOMIC_RELEASE);
    rebuild(store, part, true);
}

static __attribute__((noinline)) bool make_room(memsys_store *store, shard *part)
{
    if (!part->bucket_bits || part->count >= (1U << part->bucket_bits) / 2)
        add_buckets(store, part);
    memsys_store_ref ref = part->bucket_bits ? memsys_store_take(store, sizeof(memsys_slab)) : 0;
    if (!ref)
        return false;
    memsys_slab *slab = memsys_store_at(store, ref);
    slab->next = store->slabs[part - shards];
    __atomic_store_n(&store->slabs[part - shards], ref, __ATOMIC_RELEASE);
    index_slab(store, part, ref, true);
    return true;
}

/* An address can be in the table twice: a pool's first block starts where the pool does. */
bool memsys_live_add(memsys_store *store, const memsys_allocation *allocation, uint64_t mark,
                     uint32_t sample)
{
    shard *part = shard_of(allocation->address);
    memsys_spin_lock(&part->spinlock);
    /* Read under the spinlock, so that no block slips in behind the sweep that ends tracking. */
    if (mark < __atomic_load_n(&first_tracked_mark, __ATOMIC_RELAXED))
        mark = 0;
    bool wanted = mark || sample;
    bool added = wanted && (part->vacant || make_room(store, part));
    if (added) {
        memsys_store_ref ref = part->vacant;
        memsys_stored_block *block = memsys_store_at(store, ref);
        assert(!block->allocation.address);
        part->vacant = block->next;
        part->count++;
        block->allocation = (memsys_allocation){.size = allocation->size,
                                                .time_ns = allocation->time_ns,
                                                .task = allocation->task,
                                                .stack = allocation->stack,
                                                .thread = allocation->thread,
                                                .tag = allocation->tag};
        block->mark = mark;
        block->sample = sample;
        push(bucket_of(part, allocation->address), block, ref);
        count_in_filter(allocation->address, 1);
        __atomic_store_n(&block->allocation.address, allocation->address, __ATOMIC_RELEASE);
        memsys_store_note_extent(store, block);
    } else if (mark) {
        __atomic_fetch_add(&store->dropped_blocks, 1, __ATOMIC_RELAXED);
    }
    memsys_spin_unlock(&part->spinlock);
    return added || !wanted;
}

bool memsys_live_remove(const void *address, memsys_stored_block *removed)
{
    shard *part = shard_of((uintptr_t)address);
    memsys_spin_lock(&part->spinlock);
    memsys_store_ref ref = 0;
    memsys_store_ref *link = part->count ? bucket_of(part, (uintptr_t)address) : &ref;
    while ((ref = *link)) {
        memsys_stored_block *block = memsys_store_at(memsys_own_store, ref);
        if (block->allocation.address == (uintptr_t)address) {
            if (removed)
                *removed = *block;
            *link = block->next;
            vacate(block);
            push(&part->vacant, block, ref);
            part->count--;
            break;
        }
        link = &block->next;
    }
    memsys_spin_unlock(&part->spinlock);
    return ref != 0;
}

memsys_stored_block *memsys_live_find(const void *address)
{
    shard *part = shard_of((uintptr_t)address);
    memsys_spin_lock(&part->spinlock);
    memsys_stored_block *block = NULL;
    memsys_store_ref ref = part->count ? *bucket_of(part, (uintptr_t)address) : 0;
    while (ref && (block = memsys_store_at(memsys_own_store, ref))->allocation.address !=
                      (uintptr_t)address)
        ref = block->next;
    memsys_spin_unlock(&part->spinlock);
    return ref ? block : NULL;
}

static void sweep(bool keep_samples)
{
    for (shard *part = shards; part < shards + MEMSYS_SHARDS; part++) {
        memsys_spin_lock(&part->spinlock);
        if (part->count)
            rebuild(memsys_own_store, part, keep_samples);
        memsys_spin_unlock(&part->spinlock);
    }
}

void memsys_live_track_from(uint64_t mark)
{
    __atomic_store_n(&first_tracked_mark, mark, __ATOMIC_RELAXED);
    sweep(true);
}

void memsys_live_forget_samples(void)
{
    sweep(false);
}

bool memsys_live_is_empty(void)
{
    bool empty = true;
    for (shard *part = shards; empty && part < shards + MEMSYS_SHARDS; part++) {
        memsys_spin_lock(&part->spinlock);
        empty = part->count == 0;
        memsys_spin_unlock(&part->spinlock);
    }
    return empty;
}

void memsys_live_lock(size_t index)
{
    memsys_spin_lock(&shards[index].spinlock);
}

void memsys_live_unlock(size_t index)
{
    memsys_spin_unlock(&shards[index].spinlock);
}

bool memsys_live_start(void)
{
    if (!shards)
        shards = memsys_pages_map(MEMSYS_SHARDS * sizeof *shards);
    if (!memsys_live_filter)
        memsys_live_filter = memsys_pages_map(FILTER_SIZE);
    return shards && memsys_live_filter;
}

void memsys_live_resume_in_child(void)
{
    if (!shards || !memsys_live_filter)
        return;
    if (!memsys_own_store) {
        memset(shards, 0, MEMSYS_SHARDS * sizeof *shards);
        if (memsys_is_sandboxed())
            memset(memsys_live_filter, 0, FILTER_SIZE);
        else
            madvise(memsys_live_filter, FILTER_SIZE, MADV_DONTNEED);
        return;
    }
    for (shard *part = shards; part < shards + MEMSYS_SHARDS; part++) {
        if (part->spinlock.held) {
            rebuild(memsys_own_store, part, true);
            memsys_spin_unlock(&part->spinlock);
        }
    }
}
