/* The stress command: a seeded random mix of everything, then a kernel that refuses and a large
 * heap, with all contents verified. */
#include "commands/stress/stress_launch.h"
#include "render/progress.h"
#include "render/terminal.h"
#include "subjects/machine.h"
#include "workloads/workload.h"

#include <stdlib.h>
#include <sys/resource.h>

/* The caches of a sound allocator may take this much, so passing a lower limit would prove nothing.
 */
#define MEMORY_PER_ALLOCATOR (64 * MIB)
#define MEMORY_PER_THREAD (4 * MIB)
#define HEAPS_IN_MEMORY 4
#define USUAL_MEMORY (HEAPS_IN_MEMORY * STRESS_USUAL_HEAP)

typedef struct stress_settings {
    text_list allocators, tuning, skipped;
    int64_t duration_ns, threads, seed, max_memory, timeout_ns;
    const char *json, *junit;
} stress_settings;

static text_list phases_known(void)
{
    return text_list_of(stress_phase_names);
}

static const option options[] = {
    ALLOCATOR_OPTIONS(stress_settings),
    {"duration", "TIME", OPTION_DURATION, offsetof(stress_settings, duration_ns),
     "How long the mix runs", "10s", .lowest = MILLISECOND, .highest = 720 * 3600 * SECOND},
    {"threads", "N", OPTION_COUNT, offsetof(stress_settings, threads),
     "Threads at work at once, which may be more than the CPUs", "4", .lowest = 1,
     .highest = STRESS_MOST_THREADS},
    {"seed", "N", OPTION_COUNT, offsetof(stress_settings, seed), "Chooses the mix", "1",
     .lowest = 0, .highest = 1e15},
    {"max-memory", "BYTES", OPTION_BYTES, offsetof(stress_settings, max_memory),
     "The most that a process may hold; the large heap is a quarter of it. By default 4GiB, or "
     "half of the available memory if that is less",
     .lowest = MEMORY_PER_ALLOCATOR, .highest = 1024 * GIB},
    {"skip", "LIST", OPTION_LIST, offsetof(stress_settings, skipped),
     "Leave out mix, refusals, address-limit or large-heap; LABEL:PHASE is for one allocator",
     .suggest = phases_known},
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

/* Under a low limit the allocator's own caches need their room first. */
static int64_t choose_heap(int64_t max_memory, int64_t threads)
{
    int64_t heap = max_memory / HEAPS_IN_MEMORY;
    int64_t spare = max_memory - MEMORY_PER_ALLOCATOR / 2 - threads * MEMORY_PER_THREAD;
    heap = spare / 3 < heap ? spare / 3 : heap;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur / 8 < (rlim_t)heap)
        heap = (int64_t)(space.rlim_cur / 8);
    return heap;
}

static void add_option(text_list *words, const char *name, const char *value)
{
    text_list_add(words, text_shell_word(arena_format("--%s=%s", name, value)));
}

/* What to skip, so that one of the phases after the mix runs alone. */
static text_list all_but(const phase_result *phase, allocator_list allocators)
{
    text_list others = {0};
    for (stress_phase each = PHASE_MIX; each < PHASE_COUNT; each++)
        if (each != phase->phase)
            text_list_add(&others, stress_phase_names[each]);
    for (size_t i = 0; i < allocators.count; i++)
        if (&allocators.items[i] != phase->allocator)
            text_list_format(&others, "%s:%s", allocators.items[i].label,
                             stress_phase_names[phase->phase]);
    return others;
}

/* The command spells out every default that could differ on another machine. */
static const char *repeating_command(const stress_settings *settings, const stress_session *session,
                                     const phase_result *phase)
{
    text_list words = {0};
    const char *membarrier = getenv("MEMSYS_MEMBARRIER");
    if (membarrier)
        text_list_format(&words, "MEMSYS_MEMBARRIER=%s", text_shell_word(membarrier));
    text_list_add(&words, text_shell_word(command_program_name()));
    text_list_add(&words, "stress");
    text_list names =
        settings->allocators.count ? settings->allocators : allocators_labels(session->allocators);
    add_option(&words, "allocator", text_join(names, ","));
    for (size_t i = 0; i < settings->tuning.count; i++)
        add_option(&words, "allocator-env", settings->tuning.items[i]);
    add_option(&words, "threads", arena_format("%zu", session->plan.threads));
    add_option(&words, "seed", arena_format("%lld", (long long)settings->seed));
    add_option(&words, "max-memory",
               quantity_spell((double)session->plan.max_memory, QUANTITY_BYTES));
    add_option(&words, "duration",
               quantity_spell((double)settings->duration_ns, QUANTITY_DURATION));
    if (phase->phase != PHASE_MIX)
        add_option(&words, "skip", text_join(all_but(phase, session->allocators), ","));
    if (text_equal(phase->status, "hang"))
        add_option(&words, "timeout",
                   quantity_spell((double)settings->timeout_ns, QUANTITY_DURATION));
    return text_join(words, " ");
}

static void require_sound_skips(text_list skipped, allocator_list allocators)
{
    allocator_require_names("skip", skipped, allocators, "phase", phases_known());
    bool leaves_any = false;
    for (const allocator *each = allocators.items; each < allocators.items + allocators.count;
         each++) {
        if (text_list_has(skipped, arena_format("%s:mix", each->label)))
            give_up("--skip: all allocators share the mix; skip it for all, or leave out '%s'",
                    each->label);
        for (stress_phase phase = PHASE_MIX; phase < PHASE_COUNT; phase++)
            leaves_any |= !allocator_is_named_with(skipped, each, stress_phase_names[phase]);
    }
    if (!leaves_any)
        give_up("--skip leaves no phase; take one out of it");
}

static void add_phase(stress_session *session, stress_phase phase, const allocator *subject,
                      bool is_skipped)
{
    ARENA_APPEND(session->phases, session->phase_count,
                 (phase_result){phase, subject, is_skipped ? "skipped" : "not-run", .blamed = "",
                                .block = "", .detail = ""});
}

/* An allocator that has failed the mix would mostly show the same fault again. */
static void run_phases(const stress_settings *settings, stress_session *session)
{
    progress bar = progress_begin();
    for (size_t i = 1; i < session->phase_count && !session->phases->is_finding; i++) {
        phase_result *phase = &session->phases[i];
        progress_show(
            &bar, (double)(i - 1) / (double)(session->phase_count - 1),
            arena_format("%s %s", phase->allocator->label, stress_phase_names[phase->phase]));
        if (!text_equal(phase->status, "skipped") && !process_interrupted())
            stress_launch_phase(session, phase);
        phase->repeat = repeating_command(settings, session, phase);
    }
    progress_clear(&bar);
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
    plan.heap_bytes = choose_heap(plan.max_memory, settings->threads);
    require_sound_skips(settings->skipped, allocators);
    stress_session session = {allocators, stress_mix_environment(allocators), plan,
                              .timeout_ns = settings->timeout_ns};
    bool skips_mix = text_list_has(settings->skipped, "mix");
    add_phase(&session, PHASE_MIX, NULL, skips_mix);
    for (allocator *each = allocators.items; each < allocators.items + allocators.count; each++)
        for (stress_phase phase = PHASE_REFUSALS; phase < PHASE_COUNT; phase++)
            add_phase(&session, phase, each,
                      allocator_is_named_with(settings->skipped, each, stress_phase_names[phase]));
    allocator_report record =
        allocator_report_open("stress", settings->json, settings->junit, allocators);

    page terminal = terminal_page(output_for_people());
    if (!skips_mix) {
        stress_launch_mix(&session);
        session.phases->repeat = repeating_command(settings, &session, session.phases);
        stress_present_mix(&terminal, &session);
        fflush(terminal.stream);
    }
    run_phases(settings, &session);
    stress_present_phases(&terminal, &session);
    stress_record(&record, &session);
    int status = output_finish_all(allocator_report_close(&record));
    if (process_interrupted())
        process_end_interrupted();
    return status;
}

const command stress_command = {
    .name = "stress",
    .summary = "Verify every block through a random mix, a kernel that refuses, and a large heap",
    .description =
        "In the mix, threads allocate, resize, pass on and free blocks of all sizes and "
        "alignments, start and end other threads, toggle the stats, and keep trying to swap among "
        "the allocators. Then each allocator alone meets a kernel that refuses it memory, and "
        "fills and drains a large heap. Damage, a crash, a hang or memory that does not come back "
        "gives exit status 1 and the command that repeats the run. A mix that is too short to give "
        "each allocator a whole round gives 2, and so does a phase that met no refusal.",
    .example = "stress --allocator=./libmine.so --threads=16 --duration=5m",
    .options = options,
    .settings_size = sizeof(stress_settings),
    .run = run,
};
