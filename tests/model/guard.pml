/* The swap guard (allocators/memsys/core/guard.c), the hot path (inline.h, hot_state.c), and the
 * hand-over of a thread's record (thread.c).
 *
 * A store waits in its thread's buffer, in order, for any length of time. A fence, a locked
 * instruction and a lock empty that buffer; membarrier empties all of them. Loads are not
 * reordered: in the code each is an acquire, and each store a release.
 *
 * Two threads attach, allocate, free and exit, in every order, while a third swaps the backend.
 * The first may leave its block to the second, and may allocate again after it has detached. The
 * second's allocation may fail.
 *
 * -DFENCED is the path without membarrier. Each of these takes out one safeguard, and must fail:
 * NO_BARRIER, NO_FENCE (with FENCED), NO_SPARE_FENCE, NO_DIVERT, FREE_COUNTED_EARLY,
 * ALLOCATIONS_SUMMED_FIRST, COUNTS_DROPPED_AT_EXIT, TAKEN_BACK_EARLY, STATS_COUNTED_EARLY.
 */

#define SPARE 0
#define RECORDS 3

/* What a turnstile, an entry point or a hot state can hold, besides the backends 1 and 2. */
#define CLOSED 0
#define DIVERTED 0 /* to the slow path */
#define WRAPPED 3 /* for the sampler: a function that goes on to the entry point */

/* Addresses. The two counters of frees are one here, since the sum reads them together. */
#define TURNSTILE 0
#define ENTRY_ALLOC 1
#define ENTRY_FREE 2
#define TAKEN(record) (3 + record)
#define RETURNED(record) (6 + record)
#define HOT_ALLOC(record) (8 + record) /* the spare's is never called */
#define HOT_FREE(record) (10 + record)
#define ALLOCS 13 /* the stats of the thread whose allocation may fail */

byte memory[14];
chan buffer[2] = [4] of { byte, byte };

/* Under the control lock, except that anyone may read `listed`. */
bool control_lock, spare_lock;
byte current = 1, listed = 1;
bool owned[RECORDS];

byte left_behind; /* the backend of the block that the first thread leaves to the second */

/* The truth, which the code cannot see: blocks from their backend's malloc to the end of its free,
 * and calls of malloc that will fail. */
byte blocks;
bool second_succeeded;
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

inline add(address, amount) {
    atomic { nfull(buffer[self]) -> load(address, seen); STORE(address, seen + amount); seen = 0 }
}

inline count_with_fence(address) { atomic { FENCE(self) -> memory[address]++ } }

/* memsys_guard_backend */
inline pass_turnstile() {
    load(TURNSTILE, backend);
    if
    :: backend == CLOSED -> atomic { memory[TURNSTILE] != CLOSED -> backend = memory[TURNSTILE] }
    :: else
    fi
}

/* memsys_hot_route, under the control lock. The sampler may have been toggled. */
inline route() {
#ifdef FENCED
    skip
#else
    if
    :: memory[HOT_ALLOC(record)] = memory[ENTRY_ALLOC]; memory[HOT_FREE(record)] = memory[ENTRY_FREE]
    :: memory[HOT_ALLOC(record)] = WRAPPED; memory[HOT_FREE(record)] = WRAPPED
    fi
#endif
}

/* memsys_thread_enter. A thread may miss that it is no longer ready, or route itself again. */
inline enter() {
    if
    :: atomic { record != SPARE && FENCE(self) && !control_lock -> route() }
    :: skip
    fi
}

/* memsys_guard_take */
inline take_slowly() {
    enter();
    if
#if defined(FENCED) && !defined(NO_FENCE)
    :: true -> count_with_fence(TAKEN(record))
#elif !defined(NO_SPARE_FENCE)
    :: record == SPARE -> count_with_fence(TAKEN(record))
#else
    :: false
#endif
    :: else -> add(TAKEN(record), 1)
    fi;
    pass_turnstile()
}

/* Other calls than memsys_alloc start on the slow path, and so does a thread with no record. */
inline allocate() {
    if
    :: record != SPARE ->
        add(TAKEN(record), 1);
        load(HOT_ALLOC(record), backend);
        if
        :: backend == DIVERTED -> add(TAKEN(record), -1)
        :: backend == WRAPPED ->
            load(ENTRY_ALLOC, backend);
            if
            :: backend == CLOSED -> pass_turnstile()
            :: else
            fi
        :: else
        fi
    :: skip
    fi;
    if
    :: backend == DIVERTED -> take_slowly()
    :: else
    fi;
    atomic { assert(backend == current); blocks++; block = backend; backend = 0 }
}

/* memsys_guard_take_back, once the backend has answered NULL. */
inline fail() {
#ifdef TAKEN_BACK_EARLY
    add(TAKEN(record), -1);
#endif
    atomic { blocks--; block = 0 }
#ifndef TAKEN_BACK_EARLY
    add(TAKEN(record), -1)
#endif
}

inline release() {
#ifdef FREE_COUNTED_EARLY
    add(RETURNED(record), 1);
#endif
    if
    :: record != SPARE -> load(HOT_FREE(record), backend)
    :: skip
    fi;
    if
    :: backend == DIVERTED -> pass_turnstile()
    :: backend == WRAPPED -> load(ENTRY_FREE, backend)
    :: else
    fi;
    atomic { assert(backend == block); blocks--; block = 0; backend = 0 }
#ifndef FREE_COUNTED_EARLY
    add(RETURNED(record), 1)
#endif
}

/* A vacant record comes with the counts of its earlier owners. */
inline attach() {
    atomic {
        !control_lock ->
        record = (listed > 1 && !owned[1] -> 1 : listed);
        listed = (record == listed -> listed + 1 : listed);
        owned[record] = true;
        route()
    }
}

inline detach() {
    d_step {
        FENCE(self) && !control_lock ->
#ifdef COUNTS_DROPPED_AT_EXIT
        memory[TAKEN(record)] = 0;
        memory[RETURNED(record)] = 0;
#endif
        memory[HOT_ALLOC(record)] = DIVERTED; /* unread until the next owner routes it */
        memory[HOT_FREE(record)] = DIVERTED;
        owned[record] = false;
        record = SPARE
    }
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
    :: atomic { left_behind -> block = left_behind; left_behind = 0 }; release()
    :: allocate();
#ifdef STATS_COUNTED_EARLY
        add(ALLOCS, 1);
#endif
        if
        :: fail()
        :: atomic { nfull(buffer[self]) -> second_succeeded = true; STORE(ALLOCS, 1) }; release()
        fi
    fi;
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

/* memsys_threads_alert. The second one, when the turnstile opens, changes nothing here: no hot path can be
 * routed while the swapper holds the lock. */
inline divert_hot_paths() {
    record = listed;
    do
    :: record > 1 -> record--; memory[HOT_ALLOC(record)] = DIVERTED; memory[HOT_FREE(record)] = DIVERTED
    :: else -> record = 0; break
    od
}

/* It fences or unlocks before it reads what depends on its stores, so it needs no buffer. */
proctype swapper() {
    byte record;
    short live;
    /* A reader needs no lock. */
    if
    :: skip
    :: balance(); live = 0; assert(memory[ALLOCS] <= second_succeeded); goto done
    fi;
    control_lock = true; /* the others hold it only for a step */
    balance();
    if
    :: live == 0 ->
        memory[TURNSTILE] = CLOSED;
        memory[ENTRY_ALLOC] = CLOSED;
#if !defined(FENCED) && !defined(NO_DIVERT)
        divert_hot_paths();
#endif
#if !defined(FENCED) && !defined(NO_BARRIER)
        if
        :: owned[1] || owned[2] -> FENCE(0); FENCE(1)
        :: else /* memsys_threads_alone */
        fi;
#endif
        balance();
        if
        :: atomic { live == 0 -> assert(blocks == 0); current = 3 - current }
        :: else -> live = 0
        fi;
        memory[ENTRY_FREE] = current;
        memory[TURNSTILE] = current;
        memory[ENTRY_ALLOC] = current
    :: else
    fi;
    atomic { control_lock = false; live = 0 }
done:
    /* With no call in flight, the balance is exact. */
    atomic { finished == 2 && FENCE(0) && FENCE(1) -> balance(); assert(live == blocks) }
}

inline drain(thread) { buffer[thread] ? held_address, held_value; memory[held_address] = held_value }

init {
    atomic {
        memory[TURNSTILE] = 1;
        memory[ENTRY_ALLOC] = 1;
        memory[ENTRY_FREE] = 1;
        run first(0);
        run second(1);
        run swapper()
    }
end:
    do
    :: d_step { drain(0) }
    :: d_step { drain(1) }
    od
}
