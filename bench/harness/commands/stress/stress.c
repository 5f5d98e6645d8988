/* The stress command: a seeded random mix of everything, with all contents verified. */
#include "commands/stress/stress_launch.h"
#include "render/terminal.h"
#include "subjects/machine.h"
#include "workloads/workload.h"

#include <stdlib.h>

/* The caches of a sound allocator may take this much, so passing a lower limit would prove nothing.
 */
#define MEMORY_PER_ALLOCATOR (64 * MIB)
#define MEMORY_PER_THREAD (4 * MIB)
#define USUAL_MEMORY (2 * GIB)

typedef struct stress_settings {
    text_list allocators, tuning;
    int64_t duration_ns, threads, seed, max_memory, timeout_ns;
    const char *json, *junit;
} stress_settings;

static const option options[] = {
    ALLOCATOR_OPTIONS(stress_settings),
    {"duration", "TIME", OPTION_DURATION, offsetof(stress_settings, duration_ns), "How long to run",
     "10s", .lowest = MILLISECOND, .highest = 720 * 3600 * SECOND},
    {"threads", "N", OPTION_COUNT, offsetof(stress_settings, threads),
     "Threads at work at once, which may be more than the CPUs", "4", .lowest = 1,
     .highest = STRESS_MOST_THREADS},
    {"seed", "N", OPTION_COUNT, offsetof(stress_settings, seed), "Chooses the mix", "1",
     .lowest = 0, .highest = 1e15},
    {"max-memory", "BYTES", OPTION_BYTES, offsetof(stress_settings, max_memory),
     "The most that the process may hold; an eighth of it may be live. By default 2GiB, or half of "
     "the available memory if that is less",
     .lowest = MEMORY_PER_ALLOCATOR, .highest = 1024 * GIB},
    {"timeout", "TIME", OPTION_DURATION, offsetof(stress_settings, timeout_ns),
     "A run that makes no progress for so long has hung", "30s", .lowest = 100 * MILLISECOND,
     .highest = 3600 * SECOND},
    ALLOCATOR_REPORT_OPTIONS(stress_settings),
    {0}};

static int64_t choose_memory(const stress_settings *settings, size_t allocators)
{
    int64_t available = machine_available_memory();
    int64_t half = available / 2 / MIB * MIB;
    int64_t needed =
        (int64_t)allocators * (MEMORY_PER_ALLOCATOR + settings->threads * MEMORY_PER_THREAD);
    int64_t usual = needed > USUAL_MEMORY ? needed : USUAL_MEMORY;
    int64_t chosen = settings->max_memory ? settings->max_memory : half < usual ? half : usual;
    if (chosen > available)
        give_up("--max-memory is %s, and only %s is available; lower it",
                show_bytes((double)chosen), show_bytes((double)available));
    if (chosen < needed)
        give_up("this run needs a --max-memory of at least %s; raise it, or use fewer threads or "
                "allocators",
                quantity_spell((double)needed, QUANTITY_BYTES));
    return chosen;
}

static void add_option(text_list *words, const char *name, const char *value)
{
    text_list_add(words, text_shell_word(arena_format("--%s=%s", name, value)));
}

/* The command spells out every default that could differ on another machine. */
static const char *repeating_command(const stress_settings *settings, const stress_result *result)
{
    text_list words = {0};
    const char *membarrier = getenv("MEMSYS_MEMBARRIER");
    if (membarrier)
        text_list_add(&words, arena_format("MEMSYS_MEMBARRIER=%s", text_shell_word(membarrier)));
    text_list_add(&words, text_shell_word(command_program_name()));
    text_list_add(&words, "stress");
    text_list names = settings->allocators;
    for (size_t i = 0; !settings->allocators.count && i < result->allocators.count; i++)
        text_list_add(&names, result->allocators.items[i].label);
    add_option(&words, "allocator", text_join(names, ","));
    for (size_t i = 0; i < settings->tuning.count; i++)
        add_option(&words, "allocator-env", settings->tuning.items[i]);
    add_option(&words, "threads", arena_format("%zu", result->plan.threads));
    add_option(&words, "seed", arena_format("%lld", (long long)settings->seed));
    add_option(&words, "max-memory",
               quantity_spell((double)result->plan.max_memory, QUANTITY_BYTES));
    add_option(&words, "duration",
               quantity_spell((double)settings->duration_ns, QUANTITY_DURATION));
    if (text_equal(result->status, "hang"))
        add_option(&words, "timeout",
                   quantity_spell((double)settings->timeout_ns, QUANTITY_DURATION));
    return text_join(words, " ");
}

static int run(const void *given, text_list operands)
{
    (void)operands;
    const stress_settings *settings = given;
    process_catch_interrupts();
    allocator_list allocators = allocators_choose(settings->allocators, settings->tuning);
    stress_plan plan = {.seed = (uint64_t)settings->seed,
                        .threads = (size_t)settings->threads,
                        .duration_ns = settings->duration_ns,
                        .max_memory = choose_memory(settings, allocators.count)};
    text_list environment = {0};
    problem error;
    if (!stress_environment(allocators, &environment, &error))
        give_up("%s", error.text);
    allocator_report record =
        allocator_report_open("stress", settings->json, settings->junit, allocators);

    stress_result result = stress_launch(allocators, environment, plan, settings->timeout_ns);
    result.repeat = repeating_command(settings, &result);
    page terminal = terminal_page(output_for_people());
    stress_present(&terminal, &result);
    stress_record(&record, &result);
    stress_add_claim(&record.claims, &result);
    int status = output_finish_all(allocator_report_close(&record));
    if (process_interrupted())
        process_end_interrupted();
    return status;
}

const command stress_command = {
    .name = "stress",
    .summary = "Run a seeded random mix of every operation, and verify every block",
    .description =
        "Threads allocate, resize, pass on and free blocks of all sizes and alignments, start and "
        "end other threads, toggle the stats, inject failures, and keep trying to swap among the "
        "allocators, all in one child process. Damage, a crash, a hang or a balance that is not 0 "
        "gives exit status 1 and the command that repeats the run. A run that is too short to give "
        "each allocator a whole round gives 2.",
    .example = "stress --allocator=./libmine.so --threads=16 --duration=5m",
    .options = options,
    .settings_size = sizeof(stress_settings),
    .run = run,
};
