#include "profile/capture/unwinder.h"

#include "base/host.h"
#include "profile/capture/modules.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    KERNEL_SIGSET_SIZE = 8,
    LARGEST_STACK = 128 << 20, /* that counts as one; the kernel keeps as much free for the first */
    UNPROBED_STACK = 1 << 20,
    OWN_FRAMES = 8 /* between backtrace and the origin */
};

/* For code without tables, such as a JIT compiler's. */
static const memsys_frame_rule by_frame_pointer = {.cfa = {16, MEMSYS_BASE_FP, false},
                                                   .fp = {0, MEMSYS_BASE_FP, true},
                                                   .return_address = {8, MEMSYS_BASE_FP, true}};

static uintptr_t first_top, first_low; /* of the first thread's stack */
static pthread_t first_thread;
static bool lacks_tables; /* a static program may have no index of them */

void memsys_unwinder_prepare(bool needs_libgcc)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    first_top = getauxval(AT_RANDOM); /* the kernel puts it above all frames */
    first_low = first_top - (limit.rlim_cur < LARGEST_STACK ? limit.rlim_cur : LARGEST_STACK);
    if (gettid() == getpid())
        first_thread = pthread_self();
    struct dl_find_object own;
    lacks_tables = _dl_find_object((void *)memsys_unwind, &own) != 0 || !own.dlfo_eh_frame;
    if (lacks_tables || needs_libgcc)
        backtrace((void *[1]){0}, 1); /* its first call loads libgcc */
}

/* The kernel reads the signal set before it looks at the operation, which is invalid. */
static bool can_read(uintptr_t address)
{
    return address >= SMALLEST_PAGE && !memsys_is_sandboxed() &&
           syscall(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_SIZE) != 0 &&
           errno == EINVAL;
}

/* glibc puts a thread's descriptor at the top of its stack, and a guard page below. A fiber's or a
 * signal's stack is not the thread's own, and its end is unknown. */
static __attribute__((noinline)) void find_own_stack(memsys_walk *walk)
{
    uintptr_t sp = walk->sp;
    uintptr_t self = (uintptr_t)pthread_self();
    if (sp >= first_low && sp < first_top) {
        walk->owner = 0;
        walk->low = first_low;
        walk->top = first_top;
        return;
    }
    if (walk->owner != self) {
        walk->owner = walk->top = self;
        walk->low = self & -(uintptr_t)SMALLEST_PAGE;
        walk->floor = self == (uintptr_t)first_thread ? self : self - LARGEST_STACK;
    }
    while (sp < walk->low && sp >= walk->floor) {
        if (memsys_is_sandboxed() ? self - sp < UNPROBED_STACK
                                  : can_read(walk->low - SMALLEST_PAGE))
            walk->low -= SMALLEST_PAGE;
        else
            walk->floor = walk->low;
    }
}

static bool is_own(const memsys_walk *walk, uintptr_t address)
{
    return address >= walk->low && address < walk->top;
}

/* Tables can be wrong, and a fiber's first frame has no caller. So this gives 0 where it cannot
 * read. */
static uintptr_t load(memsys_walk *walk, uintptr_t address)
{
    if (address % sizeof address)
        return 0;
    if (!(is_own(walk, walk->sp) && is_own(walk, address) && address >= walk->sp) &&
        address / SMALLEST_PAGE != walk->readable_page) {
        if (!can_read(address))
            return 0;
        walk->readable_page = address / SMALLEST_PAGE;
    }
    uint64_t value = memsys_peek((const uint64_t *)address);
    walk->reads[walk->read_count++] = (memsys_read){(const uint64_t *)address, value};
    return value;
}

/* 0 if it is not known. */
static uintptr_t address_of(memsys_walk *walk, memsys_place place, uintptr_t cfa)
{
    if (place.base == MEMSYS_BASE_FP && walk->saved_fp) {
        walk->fp = load(walk, (uintptr_t)walk->saved_fp);
        walk->saved_fp = NULL;
    }
    uintptr_t base = place.base == MEMSYS_BASE_CFA  ? cfa
                     : place.base == MEMSYS_BASE_SP ? walk->sp
                     : place.base == MEMSYS_BASE_FP ? walk->fp
                                                    : 0;
    return base ? base + (uintptr_t)(intptr_t)place.offset : 0;
}

static uintptr_t value_of(memsys_walk *walk, memsys_place place, uintptr_t cfa)
{
    uintptr_t address = address_of(walk, place, cfa);
    return address && place.is_loaded ? load(walk, address) : address;
}

/* Moves to the caller's frame and returns the address in it, or 0. Only a signal can have changed
 * stacks, so any other step must lead upwards. */
static uint64_t step(memsys_walk *walk, const memsys_stored_rule *known)
{
    const memsys_frame_rule *rule = &known->rule;
    if (rule->return_address.base <= MEMSYS_BASE_LOST ||
        (known->is_guess && !is_own(walk, walk->sp)))
        return 0;
    uintptr_t cfa = value_of(walk, rule->cfa, 0);
    if (!cfa || (cfa <= walk->sp && !known->is_signal) || (known->is_guess && !is_own(walk, cfa)))
        return 0;
    /* AArch64 signs a return address in its top bits. */
    uint64_t address = memsys_return_address(value_of(walk, rule->return_address, cfa));
    if (rule->fp.base != MEMSYS_BASE_SAME) {
        uintptr_t fp = address_of(walk, rule->fp, cfa);
        walk->saved_fp = rule->fp.is_loaded ? (const uint64_t *)fp : NULL;
        walk->fp = fp;
    }
    walk->sp = cfa;
    /* Readers take 1 off every address, to land in the call. */
    return address ? address + known->is_signal : 0;
}

static bool is_among_unloadable(const memsys_walk *walk, unsigned module)
{
    for (size_t i = 0; i < walk->unloadable_count; i++)
        if (memsys_return_module(walk->unloadable[i]) == module)
            return true;
    return false;
}

static memsys_store_ref *bucket_of(memsys_store *store, uint64_t address)
{
    return &store->rules[address * 0x9E3779B97F4A7C15U >> (64 - MEMSYS_RULE_BITS)];
}

static const memsys_stored_rule *recall(memsys_walk *walk, memsys_store *store, uint64_t address)
{
    const memsys_stored_rule *known;
    for (memsys_store_ref ref = __atomic_load_n(bucket_of(store, address), __ATOMIC_ACQUIRE); ref;
         ref = known->next) {
        known = memsys_store_at(store, ref);
        if (memsys_return_address(known->stored_return) == address &&
            (known->lasts ||
             is_among_unloadable(walk, memsys_return_module(known->stored_return)) ||
             memsys_modules_hold(store, known->stored_return)))
            return known;
    }
    return NULL;
}

/* Two threads may both add a rule, which does no harm. */
static void remember(memsys_store *store, const memsys_stored_rule *rule)
{
    memsys_store_ref ref = memsys_store_take(store, sizeof *rule);
    if (!ref)
        return;
    memsys_store_ref *bucket = bucket_of(store, memsys_return_address(rule->stored_return));
    memsys_stored_rule *stored = memsys_store_at(store, ref);
    *stored = *rule;
    stored->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(bucket, &stored->next, ref, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
        continue;
}

static inline uint64_t with_module(memsys_walk *walk, memsys_store *store, uint64_t address)
{
    if (_dl_find_object((void *)(address - 1), &walk->found) != 0) {
        walk->found.dlfo_eh_frame = NULL;
        return address;
    }
    unsigned module = memsys_modules_number(store, &walk->found);
    walk->is_repeatable &= module != 0;
    return memsys_return_in(address, module);
}

static inline void look_up(memsys_walk *walk, memsys_store *store, uint64_t address,
                           memsys_stored_rule *fresh)
{
    fresh->stored_return = with_module(walk, store, address);
    fresh->lasts = memsys_module_lasts(store, memsys_return_module(fresh->stored_return));
    fresh->is_guess = !memsys_cfi_find(&walk->cfi, walk->found.dlfo_eh_frame, address - 1);
    fresh->is_signal = !fresh->is_guess && walk->cfi.is_signal;
    fresh->rule = fresh->is_guess ? by_frame_pointer : walk->cfi.rule;
}

void memsys_unwind(memsys_walk *walk, memsys_store *store, memsys_origin origin, bool afresh)
{
    if (lacks_tables) {
        memsys_unwind_by_libgcc(walk, store, origin);
        return;
    }
    walk->depth = walk->unloadable_count = 0;
    walk->is_repeatable = true;
    walk->sp = (uintptr_t)origin.record + origin.size;
    walk->saved_fp = origin.record;
    walk->readable_page = (uintptr_t)origin.record / SMALLEST_PAGE;
    walk->reads[0] = (memsys_read){&origin.record[1], memsys_peek(&origin.record[1])};
    walk->read_count = 1;
    uint64_t address = memsys_return_address(walk->reads[0].value);
    for (bool is_hidden = origin.hides_caller; address; is_hidden = false) {
        if (!is_own(walk, walk->sp))
            find_own_stack(walk);
        const memsys_stored_rule *known = afresh ? NULL : recall(walk, store, address);
        if (!known) {
            known = &walk->fresh;
            look_up(walk, store, address, &walk->fresh);
            if (!afresh && memsys_return_module(known->stored_return))
                remember(store, known);
        }
        unsigned module = memsys_return_module(known->stored_return);
        if (!known->lasts && !is_among_unloadable(walk, module))
            walk->unloadable[walk->unloadable_count++] = known->stored_return;
        if (!is_hidden)
            walk->returns[walk->depth++] = known->stored_return;
        if (walk->depth == MEMSYS_STACK_DEPTH)
            return;
        address = step(walk, known);
        /* What is no return address may lie beyond a fiber's stack, in memory that can go away. */
        if ((!address || !module) && !is_own(walk, walk->sp) && walk->read_count > 1 &&
            (uintptr_t)walk->reads[walk->read_count - 1].place / SMALLEST_PAGE !=
                (uintptr_t)walk->reads[walk->read_count - 2].place / SMALLEST_PAGE)
            walk->is_repeatable = false;
    }
}

__attribute__((noinline)) void memsys_unwind_by_libgcc(memsys_walk *walk, memsys_store *store,
                                                       memsys_origin origin)
{
    void *returns[OWN_FRAMES + MEMSYS_STACK_DEPTH];
    int count = backtrace(returns, OWN_FRAMES + MEMSYS_STACK_DEPTH);
    int at = 0;
    while (at < count && (uintptr_t)returns[at] != memsys_return_address(origin.record[1]))
        at++;
    at += origin.hides_caller;
    for (walk->depth = 0; at < count && walk->depth < MEMSYS_STACK_DEPTH; at++)
        walk->returns[walk->depth++] = with_module(walk, store, (uintptr_t)returns[at]);
    walk->is_repeatable = false;
}
