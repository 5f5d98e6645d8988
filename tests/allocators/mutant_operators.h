/* The part of mutant.c that is C++'s new and delete. */

static void *of_runtime(const char *name)
{
    void *runtime = dlopen("libstdc++.so.6", RTLD_NOW);
    return runtime ? dlsym(runtime, name) : NULL;
}

static void *new_object(size_t size, size_t alignment, bool throws)
{
    typedef void (*function)(void);
    for (;;) {
        void *block =
            FLAW("new-empty-is-null") && size == 0 ? NULL : obtain(size, alignment, OBJECT);
        if (block || size == 0)
            return block;
        function handler = ((function(*)(void))of_runtime("_ZSt15get_new_handlerv"))();
        if (handler)
            handler();
        else if (throws)
            ((function)of_runtime("_ZSt17__throw_bad_allocv"))();
        else
            return NULL;
    }
}

#define OPERATOR(result, symbol, parameters)                                                       \
    result symbol##_ parameters __asm__("_Z" #symbol);                                             \
    result symbol##_ parameters
#define TAG __attribute__((unused)) const void *tag
#define ALIGNMENT __attribute__((unused)) size_t alignment

// clang-format off
OPERATOR(void *, nwm, (size_t size)) { return new_object(size, 0, !FLAW("new-returns-null")); }
OPERATOR(void *, nam, (size_t size))
{
    return new_object(FLAW("array-cookie-wraps") ? size + CLASS_STEP : size, 0, true);
}
OPERATOR(void *, nwmRKSt9nothrow_t, (size_t size, TAG))
{
    return new_object(size, 0, FLAW("nothrow-throws"));
}
OPERATOR(void *, namRKSt9nothrow_t, (size_t size, TAG)) { return new_object(size, 0, false); }
OPERATOR(void *, nwmSt11align_val_t, (size_t size, size_t alignment))
{
    return new_object(size, FLAW("new-aligns-to-a-line") ? 64 : alignment, true);
}
OPERATOR(void *, namSt11align_val_t, (size_t size, size_t alignment))
{
    return new_object(size, alignment, true);
}
OPERATOR(void *, nwmSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, TAG))
{
    return new_object(size, alignment, false);
}
OPERATOR(void *, namSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, TAG))
{
    return new_object(size, FLAW("one-new-drops-alignment") ? 0 : alignment, false);
}

OPERATOR(void, dlPv, (void *block)) { release(block); }
OPERATOR(void, daPv, (void *block))
{
    release(block);
    if (FLAW("array-delete-frees-twice") && block && record_of(block)->room <= LARGEST_SMALL)
        release(block);
}
OPERATOR(void, dlPvRKSt9nothrow_t, (void *block, TAG))
{
    if (!FLAW("nothrow-delete-forgets"))
        release(block);
}
OPERATOR(void, daPvRKSt9nothrow_t, (void *block, TAG)) { release(block); }
OPERATOR(void, dlPvm, (void *block, size_t size))
{
    if (FLAW("sized-delete-reads-null") && record_of(block)->size != size)
        abort();
    release_sized(block, size);
}
OPERATOR(void, daPvm, (void *block, size_t size))
{
    release_sized(block, FLAW("sized-delete-adds-cookie") ? size + 8 : size);
}
OPERATOR(void, dlPvSt11align_val_t, (void *block, ALIGNMENT)) { release(block); }
OPERATOR(void, daPvSt11align_val_t, (void *block, size_t alignment))
{
    if (block && FLAW("delete-takes-alignment-for-size")) {
        record_of(block)->alignment = 0;
        record_of(block)->room = rounded(alignment, CLASS_STEP);
    }
    release(block);
}
OPERATOR(void, dlPvSt11align_val_tRKSt9nothrow_t, (void *block, ALIGNMENT, TAG)) { release(block); }
OPERATOR(void, daPvSt11align_val_tRKSt9nothrow_t, (void *block, ALIGNMENT, TAG)) { release(block); }
OPERATOR(void, dlPvmSt11align_val_t, (void *block, size_t size, ALIGNMENT))
{
    if (block && FLAW("sized-delete-misses-base") && alignment > 256)
        record_of(block)->base = record_of(block);
    release_sized(block, size);
}
OPERATOR(void, daPvmSt11align_val_t, (void *block, size_t size, ALIGNMENT))
{
    release_sized(block, size);
}
// clang-format on
