/* The command line, as far as it goes without starting a process or writing a file. Each line of
 * an input is a word, and every command is given the same words. */
#include "benchmark/measure/run_options.h"
#include "cli/commands.h"
#include "fuzz/fuzz.h"

#include <math.h>

static void require_in_range(const option *entry, const void *field)
{
    if (entry->type < OPTION_COUNT)
        return;
    bool is_real = entry->type == OPTION_REAL || entry->type == OPTION_PERCENT;
    double value = is_real ? *(const double *)field : (double)*(const int64_t *)field;
    bool absent = !entry->initial && (is_real ? isnan(value) : value == 0);
    REQUIRE(absent || (value >= entry->lowest && value <= entry->highest));
}

/* A worker gets its workload as text, and must run what the rows say. */
static void require_same_in_worker(const spec *parsed)
{
    spec again;
    problem error;
    REQUIRE(spec_parse(spec_text(parsed), &again, &error));
    REQUIRE(again.workload == parsed->workload && text_equal(again.params, parsed->params));
}

static bool parse_run(const run_settings *settings, problem *error)
{
    plan_options options;
    if (!run_plan_options(settings, 4, &options, error))
        return false;
    for (size_t i = 0; i < options.specs.count; i++)
        require_same_in_worker(&options.specs.items[i]);
    for (size_t i = 0; i < options.thread_counts; i++)
        REQUIRE(options.threads[i] >= 1 && options.threads[i] <= WORKLOAD_MAX_THREADS);
    REQUIRE(options.thread_counts > 0 && options.shard >= 1 && options.shard <= options.shards);

    if (!allocators_parse(settings->allocators, settings->tuning, &options.allocators, error) ||
        !allocators_vary(settings->variants, &options.allocators, error))
        return false;
    for (size_t i = 0; i < options.allocators.count; i++) {
        const char *label = options.allocators.items[i].label;
        REQUIRE(*label && text_equal(text_printable(label), label));
    }
    return true;
}

static bool parse(const command *which, text_list words, problem *error)
{
    char *settings = arena_alloc(1, which->settings_size);
    text_list operands = {0};
    bool wants_help = false;
    if (!options_parse(which, words, settings, &operands, &wants_help, error))
        return false;
    if (wants_help)
        return true;
    for (const option *entry = command_options(which); entry && entry->name; entry++)
        require_in_range(entry, settings + entry->offset);
    return which->options != run_options || parse_run((const void *)settings, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    text_list words = text_split(arena_copy((const char *)bytes, length), '\n');
    words.count -= words.count && !*words.items[words.count - 1];
    for (size_t i = 0; commands[i]; i++) {
        problem error;
        error.text[0] = '\0';
        REQUIRE(parse(commands[i], words, &error) || error.text[0]);
    }
    spec_list specs;
    problem error;
    if (specs_parse(words, &specs, &error))
        for (size_t i = 0; i < specs.count; i++)
            require_same_in_worker(&specs.items[i]);
    arena_release();
    return 0;
}
