/* The swap guard (allocators/memsys/guard.c) and the hand-over of a thread's record (thread.c).
 *
 * A store waits in its thread's buffer, in order, for any length of time. A fence, a locked
 * instruction and a lock empty that buffer; membarrier empties all of them. Loads are not
 * reordered: in the code each is an acquire, and each store a release.
 *
 * Two threads attach, allocate, free and exit, in every order, while a third swaps the backend.
 * The first may leave its block to the second, and may allocate again after it has detached.
 *
 * -DFENCED is the path without membarrier. Each of these takes out one safeguard, and must fail:
 * NO_BARRIER, NO_FENCE (with FENCED), NO_SPARE_FENCE, FREE_COUNTED_EARLY, ALLOCATIONS_SUMMED_FIRST,
 * GATE_OPENED_FIRST, COUNTS_DROPPED_AT_EXIT.
 */

#define SWAPPER 2
#define SPARE 0
#define RECORDS 3
#define CLOSED 0 /* the backends are 1 and 2 */

/* Addresses. */
#define GATE 0
#define ENTRY_ALLOC 1
#define ENTRY_FREE 2
#define TAKEN(record) (3 + record)
#define RETURNED(record) (6 + record)

byte memory[9];
chan buffer[3] = [3] of { byte, byte };

/* Under the control lock, except that anyone may read `listed`. */
bool control_lock, spare_lock;
byte current = 1, listed = 1;
bool owned[RECORDS];

byte left_behind; /* the backend of the block that the first thread leaves to the second */

/* The truth, which the code cannot see: blocks from their backend's malloc to the end of its free. */
byte blocks;
byte finished;

#define FENCE(thread) (len(buffer[thread]) == 0)
#define STORE(address, value) buffer[self] ! address, value

/* A thread sees its own newest store. The rotation leaves the buffer as it was. */
hidden byte at, held_address, held_value;
inline load(address, into) {
    d_step {
        into = memory[address];
        at = len(buffer[self]);
        do
        :: at > 0 ->
            buffer[self] ? held_address, held_value;
            buffer[self] ! held_address, held_value;
            into = (held_address == address -> held_value : into);
            at--
        :: else -> break
        od;
        skip
    }
}

inline lock(which) { atomic { FENCE(self) && !which -> which = true } }
inline unlock(which) { atomic { FENCE(self) -> which = false } }

inline count(address) {
    atomic { nfull(buffer[self]) -> load(address, seen); STORE(address, seen + 1); seen = 0 }
}

inline count_with_fence(address) { atomic { FENCE(self) -> memory[address]++ } }

/* memsys_guard_backend */
inline pass_gate() {
    load(GATE, backend);
    if
    :: backend == CLOSED -> atomic { memory[GATE] != CLOSED -> backend = memory[GATE] }
    :: else
    fi
}

inline allocate() {
#if defined(FENCED) && !defined(NO_FENCE)
    count_with_fence(TAKEN(record));
    pass_gate();
#elif defined(FENCED)
    count(TAKEN(record));
    pass_gate();
#else
    if
    :: record == SPARE ->
#ifdef NO_SPARE_FENCE
        count(TAKEN(record));
#else
        count_with_fence(TAKEN(record));
#endif
        pass_gate()
    :: record != SPARE -> /* the slow path */
        count(TAKEN(record));
        pass_gate()
    :: record != SPARE -> /* the hot path */
        count(TAKEN(record));
        load(ENTRY_ALLOC, backend);
        if
        :: backend == CLOSED -> pass_gate()
        :: else
        fi
    fi;
#endif
    atomic { assert(backend == current); blocks++; block = backend; backend = 0 }
}

/* A failed allocation is counted in the same way. */
inline release() {
#ifdef FREE_COUNTED_EARLY
    count(RETURNED(record));
#endif
    if
    :: load(ENTRY_FREE, backend)
    :: pass_gate()
    fi;
    atomic { assert(backend == block); blocks--; block = 0; backend = 0 }
#ifndef FREE_COUNTED_EARLY
    count(RETURNED(record))
#endif
}

/* A vacant record comes with the counts of its earlier owners. */
inline attach() {
    lock(control_lock);
    d_step {
        record = (listed > 1 && !owned[1] -> 1 : listed);
        listed = (record == listed -> listed + 1 : listed);
        owned[record] = true
    }
    unlock(control_lock)
}

inline detach() {
    lock(control_lock);
    d_step {
#ifdef COUNTS_DROPPED_AT_EXIT
        memory[TAKEN(record)] = 0;
        memory[RETURNED(record)] = 0;
#endif
        owned[record] = false;
        record = SPARE
    }
    unlock(control_lock)
}

proctype first(byte self) {
    byte record, block, backend, seen;
    attach();
    allocate();
    if
    :: release()
    :: atomic { FENCE(self) -> left_behind = block; block = 0 }
    fi;
    detach();
    if
    :: /* a later key destructor */
        lock(spare_lock);
        allocate();
        release();
        unlock(spare_lock)
    :: skip
    fi;
    finished++
}

proctype second(byte self) {
    byte record, block, backend, seen;
    attach();
    if
    :: atomic { left_behind -> block = left_behind; left_behind = 0 }
    :: allocate()
    fi;
    release();
    detach();
    finished++
}

/* One load at a time, over the records that were listed when the pass began. */
inline add_up(counters, sign) {
    record = listed;
    do
    :: atomic { record > 0 -> record--; live = live + sign * memory[counters + record] }
    :: record == 0 -> break
    od
}

/* memsys_live_blocks */
inline balance() {
    live = 0;
#ifdef ALLOCATIONS_SUMMED_FIRST
    add_up(TAKEN(0), 1);
    add_up(RETURNED(0), -1);
#else
    add_up(RETURNED(0), -1);
    add_up(TAKEN(0), 1);
#endif
    assert(live >= 0)
}

proctype swapper(byte self) {
    byte record;
    short live;
    /* A reader needs no lock. */
    if
    :: balance(); goto done
    :: skip
    fi;
    lock(control_lock);
    balance();
    if
    :: live == 0 ->
        STORE(GATE, CLOSED);
        STORE(ENTRY_ALLOC, CLOSED);
        FENCE(self);
#if !defined(FENCED) && !defined(NO_BARRIER)
        if
        :: owned[1] || owned[2] -> FENCE(0); FENCE(1)
        :: else /* memsys_threads_alone */
        fi;
#endif
        balance();
        if
        :: atomic { live == 0 -> assert(blocks == 0); current = 3 - current }
        :: else
        fi;
#ifdef GATE_OPENED_FIRST
        STORE(GATE, current);
        STORE(ENTRY_FREE, current);
#else
        STORE(ENTRY_FREE, current);
        STORE(GATE, current);
#endif
        STORE(ENTRY_ALLOC, current)
    :: else
    fi;
    unlock(control_lock);
done:
    /* With no call in flight, the balance is exact. */
    atomic { finished == 2 && FENCE(0) && FENCE(1) -> balance(); assert(live == blocks) }
}

inline drain(thread) { buffer[thread] ? held_address, held_value; memory[held_address] = held_value }

init {
    atomic {
        memory[GATE] = 1;
        memory[ENTRY_ALLOC] = 1;
        memory[ENTRY_FREE] = 1;
        run first(0);
        run second(1);
        run swapper(SWAPPER)
    }
end:
    do
    :: d_step { drain(0) }
    :: d_step { drain(1) }
    :: d_step { drain(SWAPPER) }
    od
}
