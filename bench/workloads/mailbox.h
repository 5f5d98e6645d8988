/* A bounded queue of blocks from one lane to one other. Blocks travel in parcels, so that the
 * queue's own traffic is small beside the allocator's. */
#ifndef BENCH_MAILBOX_H
#define BENCH_MAILBOX_H

#include "workloads/work.h"

enum { PARCEL_BLOCKS = 256, MAILBOX_PARCELS = 16 };

typedef struct parcel {
    work_slot slots[PARCEL_BLOCKS];
} parcel;

typedef struct mailbox {
    __attribute__((aligned(128))) uint64_t sent;
    __attribute__((aligned(128))) uint64_t received;
    __attribute__((aligned(128))) parcel parcels[MAILBOX_PARCELS];
} mailbox;

static inline uint64_t mailbox_received(const mailbox *box)
{
    return __atomic_load_n(&box->received, __ATOMIC_ACQUIRE);
}

/* For the sender: the parcel to fill next, or NULL while `depth` parcels wait. */
static inline parcel *mailbox_to_fill(mailbox *box, uint64_t depth)
{
    uint64_t sent = __atomic_load_n(&box->sent, __ATOMIC_RELAXED);
    return sent - mailbox_received(box) < depth ? &box->parcels[sent % MAILBOX_PARCELS] : NULL;
}

static inline void mailbox_send(mailbox *box)
{
    __atomic_store_n(&box->sent, __atomic_load_n(&box->sent, __ATOMIC_RELAXED) + 1,
                     __ATOMIC_RELEASE);
}

/* For the receiver: frees the oldest parcel's blocks, or returns false if there is none. */
WORK_INLINE bool mailbox_free_parcel(work on, mailbox *box)
{
    uint64_t received = __atomic_load_n(&box->received, __ATOMIC_RELAXED);
    if (received == __atomic_load_n(&box->sent, __ATOMIC_ACQUIRE))
        return false;
    work_free_slots(on, box->parcels[received % MAILBOX_PARCELS].slots, PARCEL_BLOCKS);
    __atomic_store_n(&box->received, received + 1, __ATOMIC_RELEASE);
    return true;
}

#endif
