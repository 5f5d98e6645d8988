/* The result of `stress`, for people and for programs. */
#include "commands/stress/stress_launch.h"

static const char *labels_of(const stress_result *result)
{
    text_list labels = {0};
    for (size_t i = 0; i < result->allocators.count; i++)
        text_list_add(&labels, result->allocators.items[i].label);
    return text_join(labels, ", ");
}

/* A run that was cut short has blocks live, and no balance to show. */
static bool has_balance(const stress_result *result)
{
    return text_equal(result->status, "ok") || text_equal(result->status, "too-short") ||
           text_equal(result->status, "leak");
}

static void add_line(table *lines, const char *name, const char *value)
{
    table_add(lines, name);
    table_add(lines, value);
}

static void present_counts(const page *to, const stress_result *result)
{
    table lines = table_new("lr", "what", "count", NULL);
#define X(name, label) add_line(&lines, label, show_count((int64_t)result->counts.name));
    STRESS_COUNTERS(X)
#undef X
    for (size_t i = 0; result->allocators.count > 1 && i < result->allocators.count; i++)
        add_line(&lines, arena_format("allocations from %s", result->allocators.items[i].label),
                 show_count((int64_t)result->counts.served[i]));
    add_line(&lines, "most resident memory seen",
             result->peak_resident ? show_bytes((double)result->peak_resident) : "-");
    add_line(&lines, "balance", has_balance(result) ? show_count(result->balance) : "-");
    to->table(to, &lines);
}

static text_list failure_lines(const stress_result *result)
{
    text_list lines = {0};
    if (*result->in_use)
        text_list_add(&lines, arena_format("Allocator in use: %s", result->in_use));
    if (*result->block)
        text_list_add(&lines, arena_format("Block: %s", result->block));
    text_list_add(&lines, arena_format("Damage: %s", result->damage));
    return lines;
}

static void present_repeat(const page *to, bool has_threads, const char *repeat)
{
    to->paragraph(to, TONE_PLAIN,
                  has_threads ? "Repeat it with this. Threads interleave anew each time, so a race "
                                "may take several runs:"
                              : "Repeat it with:");
    to->verbatim(to, arena_format("  %s", repeat));
}

void stress_present_mix(const page *to, const stress_result *result)
{
    const char *elapsed = show_duration((double)result->wall_ns);
    to->heading(to, arena_format("Stress of %s: %zu thread%s, seed %llu", labels_of(result),
                                 result->plan.threads, result->plan.threads == 1 ? "" : "s",
                                 (unsigned long long)result->plan.seed));
    present_counts(to, result);
    if (!result->is_finding) {
        if (text_equal(result->status, "ok"))
            to->paragraph(to, TONE_GOOD,
                          arena_format("Survived %s of the mix, with no damage found.", elapsed));
        return;
    }
    to->heading(to, arena_format("FAILED after %s: %s", elapsed, result->status));
    text_list lines = failure_lines(result);
    for (size_t i = 0; i < lines.count; i++)
        to->paragraph(to, TONE_BAD, lines.items[i]);
    present_repeat(to, result->plan.threads > 1, result->repeat);
}

static bool has_run(const phase_result *phase)
{
    return phase->wall_ns > 0;
}

static const char *achievement(const stress_result *result, const phase_result *phase)
{
    if (!text_equal(phase->status, "ok"))
        return "";
    return phase->phase == PHASE_LARGE_HEAP
               ? arena_format("filled %s, and memory came back (floor %s, more for small blocks)",
                              show_bytes((double)result->plan.heap_bytes),
                              show_bytes((double)phase_heap_floor(result->plan.heap_bytes)))
               : arena_format(phase->phase == PHASE_REFUSALS ? "%s system calls refused"
                                                             : "at the limit %s times",
                              show_count(phase->refusals));
}

void stress_present_phases(const page *to, const stress_result *result)
{
    const phase_result *end = result->phases + result->phase_count;
    table lines = table_new("llrll", "allocator", "phase", "time", "result", "", NULL);
    bool has_heap = false;
    for (const phase_result *phase = result->phases; phase < end; phase++) {
        if (!has_run(phase))
            continue;
        has_heap |= phase->phase == PHASE_LARGE_HEAP;
        table_add(&lines, phase->allocator->label);
        table_add(&lines, stress_phase_names[phase->phase]);
        table_add(&lines, show_duration((double)phase->wall_ns));
        table_add_toned(&lines,
                        phase->is_finding                 ? TONE_BAD
                        : text_equal(phase->status, "ok") ? TONE_GOOD
                                                          : TONE_WARNING,
                        phase->status);
        table_add(&lines, achievement(result, phase));
    }
    if (table_is_empty(&lines))
        return;
    to->heading(to, "Each allocator alone");
    to->table(to, &lines);
    if (has_heap && result->plan.heap_bytes < STRESS_USUAL_HEAP)
        to->paragraph(to, TONE_WARNING,
                      arena_format("The large heap was scaled down from %s to "
                                   "%s. The full size needs a --max-memory of 4GiB, and twice that "
                                   "address space (ulimit -v).",
                                   show_bytes((double)STRESS_USUAL_HEAP),
                                   show_bytes((double)result->plan.heap_bytes)));
    for (const phase_result *phase = result->phases; phase < end; phase++) {
        if (!phase->is_finding)
            continue;
        to->heading(
            to, arena_format("FAILED in %s: %s", stress_phase_names[phase->phase], phase->status));
        to->paragraph(to, TONE_BAD,
                      arena_format("%s: %s.", phase->allocator->label, phase->detail));
        present_repeat(to, true, phase->repeat);
    }
}

static json_t *failure_to_json(const char *label, const char *block, const char *damage,
                               const char *repeat)
{
    return json_pack("{so so so so}", "allocator", json_text_or_null(label), "block",
                     json_text_or_null(block), "damage", json_text_or_null(damage), "repeat",
                     json_text_or_null(repeat));
}

/* The run's status and failure are those of its first finding, or else of what was not judged. */
static void record_phases(json_t *document, const stress_result *result)
{
    json_t *phases = json_array();
    const char *status = text_equal(result->status, "skipped") ? "ok" : result->status;
    bool has_failure = result->is_finding;
    for (const phase_result *phase = result->phases; phase < result->phases + result->phase_count;
         phase++) {
        bool counts_refusals = has_run(phase) && phase->phase != PHASE_LARGE_HEAP;
        json_array_append_new(
            phases,
            json_pack("{so ss ss so so so}", "allocator",
                      json_text_or_null(phase->allocator->label), "phase",
                      stress_phase_names[phase->phase], "status", phase->status, "detail",
                      json_text_or_null(phase->detail), "seconds",
                      has_run(phase) ? json_real((double)phase->wall_ns / SECOND) : json_null(),
                      "refusals", counts_refusals ? json_integer(phase->refusals) : json_null()));
        if (phase->is_finding && !has_failure)
            json_object_set_new(
                document, "failure",
                failure_to_json(phase->allocator->label, "", phase->detail, phase->repeat));
        if ((phase->is_finding && !has_failure) ||
            (text_equal(status, "ok") && !text_equal(phase->status, "skipped")))
            status = phase->status;
        has_failure |= phase->is_finding;
    }
    json_object_update_new(document,
                           json_pack("{ss sI so}", "status", status, "heap_bytes",
                                     (json_int_t)result->plan.heap_bytes, "phases", phases));
}

void stress_record(allocator_report *to, const stress_result *result)
{
    json_t *counts = json_object();
#define X(name, label)                                                                             \
    json_object_set_new(counts, #name, json_integer((json_int_t)result->counts.name));
    STRESS_COUNTERS(X)
#undef X
    for (size_t i = 0; i < result->allocators.count; i++)
        json_object_set_new(json_array_get(json_object_get(to->document, "allocators"), i),
                            "allocations", json_integer((json_int_t)result->counts.served[i]));
    json_t *failure = result->is_finding ? failure_to_json(result->in_use, result->block,
                                                           result->damage, result->repeat)
                                         : json_null();
    double seconds = (double)result->wall_ns / SECOND;
    json_object_update_new(
        to->document,
        json_pack("{sI sI sI sf so so so so}", "seed", (json_int_t)result->plan.seed, "threads",
                  (json_int_t)result->plan.threads, "max_memory_bytes",
                  (json_int_t)result->plan.max_memory, "seconds", seconds, "counts", counts,
                  "peak_rss_bytes",
                  result->peak_resident ? json_integer(result->peak_resident) : json_null(),
                  "balance", has_balance(result) ? json_integer(result->balance) : json_null(),
                  "failure", failure));
    record_phases(to->document, result);
}

static void add_phase_claim(claim_list *claims, const stress_result *result,
                            const phase_result *phase)
{
    const char *label = phase->allocator->label, *name = stress_phase_names[phase->phase];
    claim *survives = claims_add(claims, label, name);
    survives->seconds = (double)phase->wall_ns / SECOND;
    if (phase->is_finding) {
        claim_fail(survives, "%s: %s", phase->status, phase->detail);
        survives->details = arena_format("Repeat it with: %s", phase->repeat);
    } else if (text_equal(phase->status, "ok")) {
        claim_pass(survives);
        survives->details = achievement(result, phase);
    } else if (text_equal(phase->status, "skipped")) {
        claim_waive(survives, "--skip names it");
    } else if (text_equal(phase->status, "untried")) {
        claim_doubt(survives, "%s; to do without it, add --skip=%s:%s", phase->detail, label, name);
    } else {
        claim_doubt(survives, result->is_finding ? "it did not run, since the mix had failed"
                                                 : "the run was interrupted");
    }
}

void stress_add_claims(claim_list *claims, const stress_result *result)
{
    claim *survives = claims_add(claims, labels_of(result),
                                 arena_format("stress threads=%zu", result->plan.threads));
    survives->seconds = (double)result->wall_ns / SECOND;
    if (result->is_finding) {
        claim_fail(survives, "%s: %s", result->status, result->damage);
        survives->details = arena_format("%s\nRepeat it with: %s",
                                         text_join(failure_lines(result), "\n"), result->repeat);
    } else if (text_equal(result->status, "ok")) {
        claim_pass(survives);
    } else if (text_equal(result->status, "skipped")) {
        claim_waive(survives, "--skip names it");
    } else if (text_equal(result->status, "too-short")) {
        claim_doubt(survives, "the time ran out before every allocator had had one whole round; "
                              "raise --duration");
    } else {
        claim_doubt(survives, "it was interrupted after %s, with no damage found until then",
                    show_duration((double)result->wall_ns));
    }
    for (size_t i = 0; i < result->phase_count; i++)
        add_phase_claim(claims, result, &result->phases[i]);
}
