/* The counts of a bounded queue from one thread to one other. Blocks travel in parcels, so that the
 * queue's own traffic is small beside the allocator's. The workload keeps the parcels, in a ring.
 */
#pragma once

#include "workloads/work.h"

/* Each count has one writer, whose release hands a parcel's slots to the other thread. */
typedef struct mailbox {
    __attribute__((aligned(128))) uint64_t sent;
    __attribute__((aligned(128))) uint64_t received;
} mailbox;

static inline uint64_t mailbox_sent(const mailbox *box)
{
    return __atomic_load_n(&box->sent, __ATOMIC_ACQUIRE);
}

static inline uint64_t mailbox_received(const mailbox *box)
{
    return __atomic_load_n(&box->received, __ATOMIC_ACQUIRE);
}

static inline uint64_t mailbox_waiting(const mailbox *box)
{
    return mailbox_sent(box) - mailbox_received(box);
}

static inline void mailbox_send(mailbox *box)
{
    __atomic_store_n(&box->sent, mailbox_sent(box) + 1, __ATOMIC_RELEASE);
}

static inline void mailbox_receive(mailbox *box)
{
    __atomic_store_n(&box->received, mailbox_received(box) + 1, __ATOMIC_RELEASE);
}
