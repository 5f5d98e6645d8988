/* Every counter against a simple model, under seeded random work on several threads.
 *
 * In each round the threads work at once, on blocks that any of them may have made. Between rounds
 * one of them toggles or resets, and each counter must then equal the model. In a stormy round that
 * happens during the work instead, and only the balances are known until the next reset.
 */
#include "support/embed.h"

enum { THREADS = 3, SLOTS = 32, STEPS = 150, ROUNDS = 60, SEEDS = 6, TAGS = 2 };
enum { ALWAYS = 1 }; /* the index of the tag and the sum that count with stats off */

typedef enum kind { EMPTY, PLAIN, TAGGED, EXTERNAL, UNSIZED, REF, KINDS } kind;

typedef struct slot {
    kind kind;
    void *block;
    size_t size; /* as counted */
    size_t tag;
} slot;

typedef struct model {
    memsys_stats stats;
    memsys_tag_stats tags[TAGS];
    int64_t sums[TAGS], high_water;
} model;

typedef struct actor {
    uint64_t random;
    slot *slots;
    model round; /* all that it did in this round, as if stats were on */
    bool stormy, own_counts_match;
} actor;

static slot slots[THREADS][SLOTS];
static test_pool pool;
static memsys_tag tags[TAGS];
static memsys_counter sums[TAGS], high_water;

static uint64_t draw(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (*state >> 33) % bound;
}

static size_t draw_size(actor *self)
{
    return draw(&self->random, 1 + (UINT64_C(1) << draw(&self->random, 18)));
}

static void count_bytes(actor *self, const slot *which, size_t from, size_t to)
{
    uint64_t grown = to > from ? to - from : 0;
    uint64_t shrunk = to > from ? 0 : from - to;
    self->round.stats.bytes_allocated += grown;
    self->round.stats.bytes_freed += shrunk;
    if (which->kind == TAGGED) {
        self->round.tags[which->tag].bytes_allocated += grown;
        self->round.tags[which->tag].bytes_freed += shrunk;
    }
}

static void create(actor *self, slot *own)
{
    size_t size = draw_size(self);
    *own = (slot){.kind = (kind)(1 + draw(&self->random, KINDS - 1)), .size = size};
    if (own->kind == PLAIN) {
        uint64_t how = draw(&self->random, 4);
        own->block = how == 0   ? memsys_alloc_zeroed(1, size)
                     : how == 1 ? memsys_alloc_aligned(64, size)
                                : memsys_alloc(size);
    } else if (own->kind == TAGGED) {
        own->tag = draw(&self->random, TAGS);
        own->block = memsys_tagged_alloc(tags[own->tag], size);
        self->round.tags[own->tag].allocs++;
    } else if (own->kind == EXTERNAL) {
        own->block = memsys_external_alloc(&pool.allocator, size);
    } else if (own->kind == UNSIZED) {
        own->block = memsys_unsized_malloc(size);
        own->size = memsys_unsized_usable_size(own->block);
    } else {
        own->block = memsys_ref_create(size, NULL);
        own->size = size += MEMSYS_REF_HEADER_BYTES;
        self->round.stats.refs_created++;
        self->round.stats.objects++;
    }
    size_t bucket = 0;
    while ((size_t)1 << bucket < size)
        bucket++;
    memsys_stats *stats = &self->round.stats;
    stats->allocs++;
    stats->sizes[bucket]++;
    ++*(size <= 512    ? &stats->allocs_up_to_512
        : size <= 4096 ? &stats->allocs_up_to_4096
                       : &stats->allocs_larger);
    count_bytes(self, own, 0, own->size);
}

static void change(actor *self, slot *own)
{
    size_t size = 1 + draw_size(self);
    if (own->kind == REF) {
        memsys_ref_acquire(own->block);
        memsys_ref_release(own->block);
        self->round.stats.acquires++;
        self->round.stats.releases++;
        return;
    }
    if (own->kind == PLAIN) {
        own->block = memsys_realloc(own->block, own->size, size);
    } else if (own->kind == TAGGED) {
        own->block = memsys_tagged_realloc(tags[own->tag], own->block, own->size, size);
    } else if (own->kind == EXTERNAL) {
        own->block = memsys_external_realloc(&pool.allocator, own->block, own->size, size);
    } else {
        own->block = memsys_unsized_realloc(own->block, size);
        size = memsys_unsized_usable_size(own->block);
    }
    self->round.stats.reallocs++;
    count_bytes(self, own, own->size, size);
    own->size = size;
}

static void destroy(actor *self, slot *own)
{
    if (own->kind == PLAIN) {
        memsys_free(own->block, own->size);
    } else if (own->kind == TAGGED) {
        memsys_tagged_free(tags[own->tag], own->block, own->size);
        self->round.tags[own->tag].frees++;
    } else if (own->kind == EXTERNAL) {
        memsys_external_free(&pool.allocator, own->block, own->size);
    } else if (own->kind == UNSIZED) {
        memsys_unsized_free(own->block);
    } else {
        memsys_ref_release(own->block);
        self->round.stats.releases++;
        self->round.stats.refs_destroyed++;
    }
    self->round.stats.frees++;
    count_bytes(self, own, own->size, 0);
    own->kind = EMPTY;
}

static void use_own_counters(actor *self)
{
    int64_t amount = (int64_t)draw(&self->random, 100000);
    size_t which = draw(&self->random, TAGS);
    memsys_sum_add(sums[which], amount - 50000);
    self->round.sums[which] += amount - 50000;
    memsys_high_water_note(high_water, amount);
    self->round.high_water = amount > self->round.high_water ? amount : self->round.high_water;
    memsys_note_objects(2);
    self->round.stats.objects += 2;
    self->round.stats.failed += memsys_alloc(SIZE_MAX) == NULL;
    memsys_free(NULL, 8);
}

#define TAG_COUNTS(X) X(allocs) X(frees) X(bytes_allocated) X(bytes_freed)
#define CLASS_COUNTS(X) X(allocs_up_to_512) X(allocs_up_to_4096) X(allocs_larger)
#define REF_COUNTS(X) X(refs_created) X(refs_destroyed) X(acquires) X(releases) X(objects)
#define COUNTS(X) TAG_COUNTS(X) CLASS_COUNTS(X) REF_COUNTS(X) X(reallocs) X(failed)

static void (*const controls[])(void) = {memsys_stats_reset, memsys_stats_disable,
                                         memsys_stats_enable, memsys_stats_enable};

static void *act(void *argument)
{
    actor *self = argument;
    memsys_scope scope;
    memsys_scope_begin(&scope);
    for (int step = 0; step < STEPS; step++) {
        slot *own = &self->slots[draw(&self->random, SLOTS)];
        uint64_t choice = draw(&self->random, 10);
        if (choice == 0 && self->stormy)
            controls[draw(&self->random, 4)]();
        else if (choice <= 1)
            use_own_counters(self);
        else
            (own->kind == EMPTY ? create : choice < 5 ? change : destroy)(self, own);
    }

    const memsys_stats *did = &self->round.stats;
    memsys_status status = memsys_scope_end(&scope);
    bool match = status == MEMSYS_OK
                     ? scope.allocs == did->allocs && scope.reallocs == did->reallocs &&
                           scope.bytes == did->bytes_allocated && scope.objects == did->objects
                     : status == MEMSYS_STATS_OFF && (self->stormy || !memsys_stats_enabled());
    memsys_stats own;
    if (!self->stormy && memsys_thread_stats_read(&own) == MEMSYS_OK) {
#define X(name) match &= own.name == did->name;
        COUNTS(X)
#undef X
    }
    self->own_counts_match = match;
    return NULL;
}

static void add_round(model *total, const model *round, bool on)
{
    for (size_t i = 0; i < TAGS; i++) {
        if (!on && i != ALWAYS)
            continue;
        total->sums[i] += round->sums[i];
#define X(name) total->tags[i].name += round->tags[i].name;
        TAG_COUNTS(X)
#undef X
    }
    if (!on)
        return;
#define X(name) total->stats.name += round->stats.name;
    COUNTS(X)
#undef X
    for (size_t bucket = 0; bucket < MEMSYS_SIZE_BUCKETS; bucket++)
        total->stats.sizes[bucket] += round->stats.sizes[bucket];
    if (round->high_water > total->high_water)
        total->high_water = round->high_water;
}

static void compare(model *expected, bool on)
{
    int64_t blocks = 0;
    int64_t refs = 0;
    int64_t bytes = 0;
    memsys_tag_stats live[TAGS] = {0};
    for (size_t i = 0; i < (size_t)THREADS * SLOTS; i++) {
        const slot *each = &slots[i / SLOTS][i % SLOTS];
        blocks += each->kind != EMPTY;
        refs += each->kind == REF;
        bytes += each->kind != EMPTY ? (int64_t)each->size : 0;
        live[each->tag].live_blocks += each->kind == TAGGED;
        live[each->tag].live_bytes += each->kind == TAGGED ? (int64_t)each->size : 0;
    }
    assert_int_equal(memsys_live_blocks(), blocks);
    assert_int_equal(memsys_live_refs(), refs);
    assert_int_equal(memsys_stats_enabled(), on);

    for (size_t i = on ? 0 : ALWAYS; i < TAGS; i++) {
        memsys_tag_stats tag;
        assert_ok(memsys_tag_read(tags[i], &tag));
        assert_true(tag.live_blocks == live[i].live_blocks && tag.live_bytes == live[i].live_bytes);
#define X(name) assert_int_equal(tag.name, expected->tags[i].name);
        TAG_COUNTS(X)
#undef X
        assert_int_equal(counter_named(i == ALWAYS ? "always" : "usual"), expected->sums[i]);
    }
    if (!on)
        return;
    memsys_stats stats = read_stats();
#define X(name)                                                                                    \
    assert_int_equal(stats.name, expected->stats.name);                                            \
    assert_int_equal(counter_named("memsys." #name), expected->stats.name);
    COUNTS(X)
#undef X
    assert_memory_equal(stats.sizes, expected->stats.sizes, sizeof stats.sizes);
    assert_int_equal(counter_named("highest"), expected->high_water);
    assert_int_equal(stats.live_bytes, stats.bytes_allocated - stats.bytes_freed);
    assert_true(stats.bytes_are_relative || stats.live_bytes == bytes);
    assert_true(stats.peak_live_bytes >= stats.live_bytes &&
                stats.peak_live_bytes >= expected->stats.peak_live_bytes);
    assert_true((uint64_t)stats.peak_live_bytes <=
                stats.bytes_allocated + (THREADS + 1) * MEMSYS_PEAK_ERROR_BYTES);
    expected->stats.peak_live_bytes = stats.peak_live_bytes;
}

static void *control(void *which)
{
    controls[*(uint64_t *)which]();
    return NULL;
}

static void run_seed(uint64_t random)
{
    model total = {0};
    bool on = true;
    memsys_stats_enable();
    memsys_stats_reset();
    assert_false(read_stats().bytes_are_relative);
    for (size_t round = 0; round < ROUNDS; round++) {
        bool stormy = draw(&random, 6) == 0;
        actor actors[THREADS];
        pthread_t threads[THREADS];
        for (size_t i = 0; i < THREADS; i++) {
            actors[i] =
                (actor){.random = draw(&random, UINT32_MAX), .slots = slots[i], .stormy = stormy};
            assert_int_equal(pthread_create(&threads[i], NULL, act, &actors[i]), 0);
        }
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        for (size_t i = 0; i < THREADS; i++) {
            assert_true(actors[i].own_counts_match);
            add_round(&total, &actors[i].round, on);
        }
        if (!stormy)
            compare(&total, on);

        uint64_t which = stormy ? 0 : draw(&random, 4);
        run_threads(1, control, &which);
        total = which == 0 ? (model){0} : total;
        on = stormy ? memsys_stats_enabled() : which == 0 ? on : which >= 2;
        compare(&total, on);
    }
    for (size_t i = 0; i < (size_t)THREADS * SLOTS; i++)
        if (slots[i / SLOTS][i % SLOTS].kind != EMPTY)
            destroy(&(actor){0}, &slots[i / SLOTS][i % SLOTS]);
}

TEST(every_counter_equals_the_model)
{
    test_pool_open(&pool);
    for (unsigned i = 0; i < TAGS; i++) {
        const char *name = i == ALWAYS ? "always" : "usual";
        tags[i] = new_tag(name, i == ALWAYS ? MEMSYS_ALWAYS : 0);
        assert_ok(
            memsys_counter_register(name, MEMSYS_SUM, i == ALWAYS ? MEMSYS_ALWAYS : 0, &sums[i]));
    }
    assert_ok(memsys_counter_register("highest", MEMSYS_HIGH_WATER, 0, &high_water));
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        if (seed == SEEDS)
            assert_ok(memsys_debug_enable());
        print_message("# seed %d\n", (int)seed);
        run_seed(seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBED_TEST(every_counter_equals_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
