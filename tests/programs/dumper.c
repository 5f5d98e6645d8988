/* Usage: dumper ACTION...   Does each in turn, for the tests of dumps and of the environment. */
#include <memsys.h>

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *kept;

static __attribute__((destructor)) void free_at_exit(void)
{
    memsys_free(kept, 100);
}

static memsys_status count_with_odd_names(void)
{
    memsys_tag tag = 0;
    memsys_counter hits = 0;
    memsys_tag_register("say \"a\\b\"", 0, &tag);
    memsys_status status = memsys_counter_register("hits", MEMSYS_SUM, MEMSYS_ALWAYS, &hits);
    memsys_tagged_free(tag, memsys_tagged_alloc(tag, 5000), 5000);
    memsys_sum_add(hits, 7);
    memsys_counter depth = 0, parsing = 0;
    memsys_tag_register("other", 0, &tag);
    memsys_counter_register("deepest {level}", MEMSYS_HIGH_WATER, 0, &depth);
    memsys_counter_register("parsing", MEMSYS_TIMER, 0, &parsing);
    memsys_high_water_note(depth, 3);
    memsys_timer_stop(parsing, memsys_timer_start(parsing));
    return status;
}

static memsys_status act(const char *action)
{
    if (strcmp(action, "names") == 0)
        return count_with_odd_names();
    if (strcmp(action, "dump") == 0)
        return memsys_dump(stdout, MEMSYS_JSON);
    if (strcmp(action, "write-after-free") == 0 && memsys_debug_enabled()) {
        char *block = memsys_alloc(8);
        memsys_free(block, 8);
        if (block)
            block[3] = 0;
    }
    if (strcmp(action, "allocate") == 0)
        kept = memsys_alloc(100);
    else if (strcmp(action, "free") == 0)
        memsys_free(kept, 100);
    else if (strcmp(action, "on") == 0)
        memsys_stats_enable();
    else if (strcmp(action, "off") == 0)
        memsys_stats_disable();
    else if (strcmp(action, "fork") == 0 && fork() == 0)
        exit(0);
    else if (strcmp(action, "chdir") == 0 && chdir("/") != 0)
        return MEMSYS_IO_ERROR;
    wait(NULL);
    return MEMSYS_OK;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        memsys_status status = act(argv[i]);
        if (status != MEMSYS_OK) {
            fprintf(stderr, "%s: %s\n", memsys_status_text(status), memsys_last_error());
            return 1;
        }
    }
    return 0;
}
