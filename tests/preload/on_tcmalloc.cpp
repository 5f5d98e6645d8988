// A program that links tcmalloc, and uses its own calls and C++'s operators.
#include <new>
#include <string>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
void *tc_malloc(size_t size);
void *tc_calloc(size_t count, size_t size);
void *tc_realloc(void *block, size_t size);
void *tc_memalign(size_t alignment, size_t size);
void *tc_new(size_t size);
void *tc_new_nothrow(size_t size, const std::nothrow_t &);
size_t tc_malloc_size(void *block);
void tc_free(void *block);
void tc_free_sized(void *block, size_t size);
void tc_delete(void *block);
}

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(9)))

static void *volatile sink;

// 7 allocs, and 1 realloc.
static void use_all()
{
    free(tc_realloc(tc_calloc(10, 10), 1000));
    tc_free_sized(sink = malloc(10), 10);
    sink = tc_memalign(256, 100);
    REQUIRE((uintptr_t)sink % 256 == 0 && tc_malloc_size(sink) >= 100);
    tc_free(sink);
    operator delete(tc_new(10));
    tc_delete(operator new(10));
    delete[] static_cast<char *>(sink = new char[10]);
    sink = operator new(100, std::align_val_t(128));
    REQUIRE((uintptr_t)sink % 128 == 0);
    operator delete(sink, std::align_val_t(128));
}

static void run_out()
{
    volatile size_t too_much = SIZE_MAX / 2 + 1;
    int thrown = 0;
    REQUIRE(!tc_new_nothrow(too_much, std::nothrow));
    for (auto make : {tc_new, static_cast<void *(*)(size_t)>(operator new)}) {
        try {
            sink = make(too_much);
        } catch (const std::bad_alloc &) {
            thrown++;
        }
    }
    REQUIRE(thrown == 2);
}

extern "C" __attribute__((noinline)) void lose()
{
    sink = tc_malloc(4000);
    sink = new char[321];
    sink = tc_malloc(50);
}

int main(int count, char **arguments)
{
    const char *what = count > 1 ? arguments[1] : "";
    if (!strcmp(what, "all"))
        use_all();
    if (!strcmp(what, "run-out"))
        run_out();
    if (!strcmp(what, "lose"))
        lose();
    if (!strcmp(what, "twice"))
        tc_free(sink = malloc(10)), tc_free(sink);
    if (!strcmp(what, "overrun"))
        free(memset(sink = tc_malloc(10), 1, 9 + (size_t)count));
    if (!strcmp(what, "mismatch"))
        sink = new int, free(sink);
}
