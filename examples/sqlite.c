/* SQLite on memsys, through its allocator hooks. It is valid C and C++.
 *
 *     cc sqlite.c $(pkg-config --cflags --libs memsys sqlite3)
 *     ./a.out [ALLOCATOR]
 */
#include <memsys.h>

#include <inttypes.h>
#include <sqlite3.h>

static void *hook_malloc(int size)
{
    return memsys_unsized_malloc((size_t)size);
}

static void *hook_realloc(void *block, int size)
{
    return memsys_unsized_realloc(block, (size_t)size);
}

static int hook_size(void *block)
{
    return (int)memsys_unsized_usable_size(block);
}

static int hook_round_up(int size)
{
    return (size + 7) & ~7;
}

static int hook_start(void *context)
{
    (void)context;
    return SQLITE_OK;
}

static void hook_stop(void *context)
{
    (void)context;
}

static int print_row(void *context, int columns, char **values, char **names)
{
    (void)context;
    for (int i = 0; i < columns; i++)
        printf("%s: %s\n", names[i], values[i]);
    return 0;
}

static bool run_queries(void)
{
    sqlite3 *database = NULL;
    bool done =
        sqlite3_open(":memory:", &database) == SQLITE_OK &&
        sqlite3_exec(database,
                     "CREATE TABLE t AS WITH RECURSIVE n(i) AS "
                     "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) SELECT i FROM n;"
                     "SELECT sum(i) AS sum, length(group_concat(i)) AS length FROM t;",
                     print_row, NULL, NULL) == SQLITE_OK;
    if (!done)
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));

    /* Both count by usable size, so they agree to the byte. */
    memsys_stats stats;
    if (memsys_stats_read(&stats) == MEMSYS_OK)
        printf("allocations: %" PRIu64 "\nlive bytes by memsys: %" PRId64
               "\nlive bytes by SQLite: %lld\n",
               stats.allocs, stats.live_bytes, sqlite3_memory_used());
    sqlite3_close(database);
    return done;
}

int main(int argc, char **argv)
{
    const memsys_backend *backend;
    if (memsys_backend_open(argc > 1 ? argv[1] : "system", &backend) != MEMSYS_OK ||
        memsys_set_backend(backend) != MEMSYS_OK) {
        fprintf(stderr, "%s\n", memsys_last_error());
        return 2;
    }
    sqlite3_mem_methods hooks = {hook_malloc,   memsys_unsized_free, hook_realloc, hook_size,
                                 hook_round_up, hook_start,          hook_stop,    NULL};
    sqlite3_config(SQLITE_CONFIG_MALLOC, &hooks);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1);

    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    bool done = run_queries();
    sqlite3_shutdown();
    if (memsys_leak_check_end(&check) != MEMSYS_OK) {
        fprintf(stderr, "%s\n", memsys_last_error());
        return 1;
    }
    printf("blocks left: %" PRId64 "\n", memsys_live_blocks());
    return done ? 0 : 1;
}
