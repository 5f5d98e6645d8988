/* Misuses the heap in the way that the first argument names, or with "none" uses all of it well.
 * With "child" as the second, it does so in a forked child. */
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define STEP extern "C" __attribute__((noinline))

static char *volatile block, *volatile kept;
static volatile size_t zero;
static char not_a_block[64];

STEP void by_malloc(size_t size)
{
    block = static_cast<char *>(malloc(size));
}

STEP void by_new()
{
    block = new char;
}

STEP void by_new_array()
{
    block = new char[40];
}

STEP void first_free()
{
    free(block);
}

STEP void bad_free()
{
    free(block);
}

STEP void bad_realloc()
{
    kept = static_cast<char *>(realloc(block, 100));
}

STEP void bad_delete()
{
    delete block;
}

STEP void bad_delete_array()
{
    delete[] block;
}

struct counted {
    ~counted()
    {
        kept = nullptr;
    }
};

STEP void by_new_counted()
{
    block = reinterpret_cast<char *>(new counted[3]);
}

static void free_in_child()
{
    if (fork() == 0)
        bad_free(), _exit(0);
    wait(nullptr);
}

/* An allocator would hand the freed address out again. */
static void allocate_alike()
{
    kept = static_cast<char *>(malloc(40));
}

static void reuse(size_t size)
{
    by_malloc(size);
    first_free();
    kept = static_cast<char *>(malloc(size));
    bad_free();
}

static void use_well()
{
    struct alignas(256) wide {
        char bytes[256];
    };
    wide *volatile one = new wide, *volatile many = new (std::nothrow) wide[3];
    delete one;
    delete[] many;
    delete (block = new (std::nothrow) char);
    by_new_array();
    bad_delete_array();
    by_malloc(10);
    bad_realloc();
    free(kept);
    try {
        block = new char[zero + (size_t{1} << 60)];
        abort();
    } catch (const std::bad_alloc &) {
    }
}

static void misuse(const char *way)
{
    auto is = [way](const char *name) { return strcmp(way, name) == 0; };
    if (is("none"))
        use_well();
    if (is("double"))
        by_malloc(40), first_free(), allocate_alike(), bad_free();
    if (is("double_at_once"))
        by_malloc(40), first_free(), bad_free(), bad_free(), bad_free();
    if (is("double_large"))
        by_malloc(64 << 20), first_free(), bad_free();
    if (is("double_reused"))
        reuse(40), reuse(40 << 20), reuse(70 << 20);
    if (is("double_across"))
        by_malloc(40), std::thread(first_free).join(), bad_free();
    if (is("realloc_freed"))
        by_malloc(40), first_free(), bad_realloc();
    if (is("interior"))
        by_malloc(400), kept = block, block = block + 32, bad_free();
    if (is("static"))
        block = not_a_block + 16, bad_free();
    if (is("array_delete"))
        by_new_array(), bad_delete();
    if (is("counted_delete"))
        by_new_counted(), bad_delete();
    if (is("counted_interior"))
        by_new_counted(), block = block + 1, bad_delete();
    if (is("double_across_fork"))
        by_malloc(40), first_free(), free_in_child();
    if (is("new_delete_array"))
        by_new(), bad_delete_array();
    if (is("new_free"))
        by_new(), bad_free();
    if (is("new_realloc"))
        by_new_array(), bad_realloc();
    if (is("malloc_delete"))
        by_malloc(4000), bad_delete();
    if (is("overrun"))
        by_malloc(20), block[20 + zero] = 1, first_free();
    if (is("overrun_kept"))
        by_malloc(20), block[zero - 1] = 1;
    if (is("overrun_exec"))
        by_malloc(20), block[20 + zero] = 1, execlp("true", "true", nullptr);
    if (is("bare_exit"))
        execl("/", "fails", nullptr), syscall(SYS_exit_group, 0);
    if (is("killed"))
        raise(SIGTERM);
    if (is("after_free"))
        by_malloc(64), first_free(), block[32] = 1;
    if (is("after_free_large"))
        by_malloc(70 << 20), first_free(), block[1 << 20] = 1;
    if (is("junk"))
        by_malloc(8), printf("%02x\n", block[7] & 0xff), first_free();
}

int main(int count, char **words)
{
    if (count > 2) {
        char *volatile inherited = new char[10];
        if (fork()) {
            int status;
            wait(&status);
            delete[] inherited;
            return status != 0;
        }
        delete[] inherited;
    }
    misuse(words[1]);
}
