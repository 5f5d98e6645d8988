#include "subjects/knobs.h"

#include "subjects/machine.h"

#define GLIBC "GLIBC_TUNABLES=glibc.malloc."
#define AND ":glibc.malloc."

/* Between bars stand the spellings of different versions, of which the first that is obeyed counts.
 * Setting one of glibc's thresholds stops the other from adapting, so they are set together. */
static const knob_setting known[] = {
    {"system", "pages", "huge-pages", GLIBC "hugetlb=1"},
    {"system", "thresholds", "no-trim",
     GLIBC "mmap_threshold=33554432" AND "trim_threshold=1073741824"},
    {"system", "thresholds", "no-mmap", GLIBC "mmap_max=0" AND "trim_threshold=1073741824"},
    {"system", "thresholds", "early-trim", GLIBC "mmap_threshold=65536" AND "trim_threshold=65536"},
    {"system", "padding", "top-pad", GLIBC "top_pad=67108864"},
    {"system", "cache", "big-cache", GLIBC "tcache_count=1024"},
    {"system", "cache", "huge-cache", GLIBC "tcache_count=65535"},
    {"system", "cached sizes", "wide-cache", GLIBC "tcache_max=65536"},
    {"system", "fast bins", "no-fastbins", GLIBC "mxfast=0"},
    {"system", "arenas", "one-arena", GLIBC "arena_max=1"},
    {"system", "arenas", "two-arenas", GLIBC "arena_max=2"},

    {"jemalloc", "pages", "huge-pages", "MALLOC_CONF=thp:always,metadata_thp:auto"},
    {"jemalloc", "pages", "small-pages", "MALLOC_CONF=thp:never"},
    {"jemalloc", "purging", "no-purge", "MALLOC_CONF=dirty_decay_ms:-1,muzzy_decay_ms:-1"},
    {"jemalloc", "purging", "soon-purge", "MALLOC_CONF=dirty_decay_ms:1000,muzzy_decay_ms:0"},
    {"jemalloc", "purging", "eager-purge", "MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0"},
    {"jemalloc", "purger", "background", "MALLOC_CONF=background_thread:true"},
    {"jemalloc", "arenas", "one-arena", "MALLOC_CONF=narenas:1"},
    {"jemalloc", "arenas", "cpu-arenas", "MALLOC_CONF=percpu_arena:percpu"},
    {"jemalloc", "cache", "wide-cache",
     "MALLOC_CONF=tcache_max:1048576|MALLOC_CONF=lg_tcache_max:20"},
    {"jemalloc", "cache", "narrow-cache",
     "MALLOC_CONF=tcache_max:1024|MALLOC_CONF=lg_tcache_max:10"},
    {"jemalloc", "thresholds", "no-oversize", "MALLOC_CONF=oversize_threshold:0"},

    {"mimalloc", "pages", "huge-pages",
     "MIMALLOC_ALLOW_LARGE_OS_PAGES=1|MIMALLOC_LARGE_OS_PAGES=1"},
    {"mimalloc", "pages", "small-pages", "MIMALLOC_ALLOW_THP=0"},
    {"mimalloc", "purging", "no-purge", "MIMALLOC_PURGE_DELAY=-1|MIMALLOC_ALLOW_DECOMMIT=0"},
    {"mimalloc", "purging", "eager-purge", "MIMALLOC_PURGE_DELAY=0|MIMALLOC_DECOMMIT_DELAY=0"},
    {"mimalloc", "commit", "early-commit", "MIMALLOC_EAGER_COMMIT_DELAY=0"},
    {"mimalloc", "commit", "lazy-commit", "MIMALLOC_ARENA_EAGER_COMMIT=0|MIMALLOC_EAGER_COMMIT=0"},
    {"mimalloc", "arenas", "reserve", "MIMALLOC_RESERVE_OS_MEMORY=1GiB"},

    {"tcmalloc", "purging", "no-purge", "TCMALLOC_RELEASE_RATE=0"},
    {"tcmalloc", "purging", "soon-purge", "TCMALLOC_RELEASE_RATE=10"},
    {"tcmalloc", "purging", "eager-purge", "TCMALLOC_AGGRESSIVE_DECOMMIT=true"},
    {"tcmalloc", "cache", "big-cache", "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES=268435456"},
    {"tcmalloc", "cache", "small-cache", "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES=2097152"},
    {"tcmalloc", "batches", "big-batches", "TCMALLOC_TRANSFER_NUM_OBJ=512"},

    {"tbbmalloc", "pages", "huge-pages", "TBB_MALLOC_USE_HUGE_PAGES=1"},
    {"tbbmalloc", "thresholds", "no-purge", "TBB_MALLOC_SET_HUGE_SIZE_THRESHOLD=8388608"},
};

/* The variable's name or, in a list, that of each option. Case is ignored and glibc's prefix left
 * out, so that MALLOC_ARENA_MAX decides glibc.malloc.arena_max. */
static bool is_decided(const allocator *which, const char *assignment)
{
    char separator = allocators_separator(assignment);
    text_list options = separator ? text_split(strchr(assignment, '=') + 1, separator)
                                  : text_list_of((const char *[]){assignment, NULL});
    for (size_t i = 0; i < options.count; i++) {
        const char *bare = text_after(options.items[i], "glibc.malloc.");
        bare = bare ? bare : options.items[i];
        if (strcasestr(which->tuned_by, arena_copy(bare, strcspn(bare, "=:"))))
            return true;
    }
    return false;
}

allocator knobs_turn(const allocator *base, knob_list settings)
{
    allocator turned = *base;
    turned.tuning = (text_list){0};
    for (size_t i = 0; i < base->tuning.count; i++)
        text_list_add(&turned.tuning, base->tuning.items[i]);
    for (const knob_setting *each = settings.items; each < settings.items + settings.count;
         each++) {
        turned.label = arena_format("%s+%s", turned.label, each->name);
        allocators_tune(&turned, each->assignment);
    }
    text_list words = text_shell_words(base->tuned_by);
    words.count -= base->tuning.count;
    for (size_t i = 0; i < turned.tuning.count; i++)
        text_list_add(&words, turned.tuning.items[i]);
    for (size_t i = 0; i < words.count; i++)
        words.items[i] = text_shell_word(words.items[i]);
    turned.tuned_by = text_join(words, " ");
    return turned;
}

/* mimalloc 3 asks for huge pages unbidden, so it can do without them in the mode `madvise` too. */
static bool suits_kernel(const knob_setting *setting)
{
    const char *mode = machine_huge_page_mode();
    if (!text_equal(setting->knob, "pages"))
        return true;
    return text_equal(setting->name, "huge-pages") || text_equal(setting->allocator, "mimalloc")
               ? !text_equal(mode, "never")
               : text_equal(mode, "always");
}

knob_list knobs_of(const allocator *which)
{
    knob_list found = {0};
    for (const knob_setting *each = known; each < known + LENGTH(known); each++) {
        if (!text_equal(each->allocator, which->name) || !suits_kernel(each))
            continue;
        text_list spellings = text_split(each->assignment, '|');
        knob_setting obeyed = *each;
        obeyed.assignment = NULL;
        bool is_open = true;
        for (size_t i = 0; i < spellings.count; i++) {
            is_open &= !is_decided(which, spellings.items[i]);
            if (!obeyed.assignment && allocators_obeys(which, spellings.items[i]))
                obeyed.assignment = spellings.items[i];
        }
        if (is_open && obeyed.assignment)
            ARENA_APPEND(found.items, found.count, obeyed);
    }
    return found;
}
