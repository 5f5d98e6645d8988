/* The result of `stress`, for people and for programs. */
#include "commands/stress/stress_launch.h"

#include "commands/stress/phase.h"

static const char *labels_of(const stress_session *session)
{
    return text_join(allocators_labels(session->allocators), ", ");
}

/* A mix that was cut short has blocks live, and no balance to show. */
static bool has_balance(const stress_session *session)
{
    const char *status = session->phases->status;
    return text_equal(status, "ok") || text_equal(status, "too-short") ||
           text_equal(status, "leak");
}

static void add_line(table *lines, const char *name, const char *value)
{
    table_add(lines, name);
    table_add(lines, value);
}

static void present_counts(const page *to, const stress_session *session)
{
    table lines = table_new("lr", "what", "count", NULL);
#define X(name, label) add_line(&lines, label, show_count((int64_t)session->counts.name));
    STRESS_COUNTERS(X)
#undef X
    for (size_t i = 0; session->allocators.count > 1 && i < session->allocators.count; i++)
        add_line(&lines, arena_format("allocations from %s", session->allocators.items[i].label),
                 show_count((int64_t)session->counts.served[i]));
    add_line(&lines, "most resident memory seen",
             session->peak_resident ? show_bytes((double)session->peak_resident) : "-");
    add_line(&lines, "balance", has_balance(session) ? show_count(session->balance) : "-");
    to->table(to, &lines);
}

static text_list failure_lines(const phase_result *mix)
{
    text_list lines = {0};
    if (*mix->blamed)
        text_list_format(&lines, "Allocator in use: %s", mix->blamed);
    if (*mix->block)
        text_list_format(&lines, "Block: %s", mix->block);
    text_list_format(&lines, "Damage: %s", mix->detail);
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

void stress_present_mix(const page *to, const stress_session *session)
{
    const phase_result *mix = session->phases;
    const char *elapsed = show_duration((double)mix->wall_ns);
    to->heading(to, arena_format("Stress of %s: %zu thread%s, seed %llu", labels_of(session),
                                 session->plan.threads, session->plan.threads == 1 ? "" : "s",
                                 (unsigned long long)session->plan.seed));
    present_counts(to, session);
    if (!mix->is_finding) {
        if (text_equal(mix->status, "ok"))
            to->paragraph(to, TONE_GOOD,
                          arena_format("Survived %s of the mix, with no damage found.", elapsed));
        return;
    }
    to->heading(to, arena_format("FAILED after %s: %s", elapsed, mix->status));
    text_list lines = failure_lines(mix);
    for (size_t i = 0; i < lines.count; i++)
        to->paragraph(to, TONE_BAD, lines.items[i]);
    present_repeat(to, session->plan.threads > 1, mix->repeat);
}

static bool has_run(const phase_result *phase)
{
    return phase->wall_ns > 0;
}

static const char *achievement(const stress_session *session, const phase_result *phase)
{
    if (!text_equal(phase->status, "ok"))
        return "";
    return phase->phase == PHASE_LARGE_HEAP
               ? arena_format("filled %s, and memory came back (floor %s, more for small blocks)",
                              show_bytes((double)session->plan.heap_bytes),
                              show_bytes((double)phase_heap_floor(session->plan.heap_bytes)))
               : arena_format(phase->phase == PHASE_REFUSALS ? "%s system calls refused"
                                                             : "at the limit %s times",
                              show_count(phase->refusals));
}

void stress_present_phases(const page *to, const stress_session *session)
{
    const phase_result *end = session->phases + session->phase_count;
    table lines = table_new("llrll", "allocator", "phase", "time", "result", "", NULL);
    bool has_heap = false;
    for (const phase_result *phase = session->phases + 1; phase < end; phase++) {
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
        table_add(&lines, achievement(session, phase));
    }
    if (table_is_empty(&lines))
        return;
    to->heading(to, "Each allocator alone");
    to->table(to, &lines);
    if (has_heap && session->plan.heap_bytes < STRESS_USUAL_HEAP)
        to->paragraph(to, TONE_WARNING,
                      arena_format("The large heap was scaled down from %s to "
                                   "%s. The full size needs a --max-memory of 4GiB, and twice that "
                                   "address space (ulimit -v).",
                                   show_bytes((double)STRESS_USUAL_HEAP),
                                   show_bytes((double)session->plan.heap_bytes)));
    for (const phase_result *phase = session->phases + 1; phase < end; phase++) {
        if (!phase->is_finding)
            continue;
        to->heading(
            to, arena_format("FAILED in %s: %s", stress_phase_names[phase->phase], phase->status));
        to->paragraph(to, TONE_BAD,
                      arena_format("%s: %s.", phase->allocator->label, phase->detail));
        present_repeat(to, true, phase->repeat);
    }
}

static json_t *failure_to_json(const phase_result *phase)
{
    return json_pack("{so so so so}", "allocator", json_text_or_null(phase->blamed), "block",
                     json_text_or_null(phase->block), "damage", json_text_or_null(phase->detail),
                     "repeat", json_text_or_null(phase->repeat));
}

static json_t *phase_to_json(const phase_result *phase)
{
    bool counts_refusals = has_run(phase) && phase->phase != PHASE_LARGE_HEAP;
    return json_pack("{so ss ss so so so}", "allocator", json_text_or_null(phase->allocator->label),
                     "phase", stress_phase_names[phase->phase], "status", phase->status, "detail",
                     json_text_or_null(phase->detail), "seconds",
                     has_run(phase) ? json_real((double)phase->wall_ns / SECOND) : json_null(),
                     "refusals", counts_refusals ? json_integer(phase->refusals) : json_null());
}

/* The first finding, or else the first phase that was not judged. NULL if there is neither. */
static const phase_result *deciding_phase(const stress_session *session)
{
    const phase_result *unjudged = NULL;
    for (size_t i = 0; i < session->phase_count; i++) {
        const phase_result *phase = &session->phases[i];
        if (phase->is_finding)
            return phase;
        if (!unjudged && !text_equal(phase->status, "ok") && !text_equal(phase->status, "skipped"))
            unjudged = phase;
    }
    return unjudged;
}

static void add_claim(claim_list *claims, const stress_session *session, const phase_result *phase)
{
    bool is_mix = phase->phase == PHASE_MIX;
    const char *label = is_mix ? labels_of(session) : phase->allocator->label;
    const char *name = is_mix ? arena_format("stress threads=%zu", session->plan.threads)
                              : stress_phase_names[phase->phase];
    claim *survives = claims_add(claims, label, name);
    survives->seconds = (double)phase->wall_ns / SECOND;
    if (phase->is_finding) {
        claim_fail(survives, "%s: %s", phase->status, phase->detail);
        text_list lines = is_mix ? failure_lines(phase) : (text_list){0};
        text_list_format(&lines, "Repeat it with: %s", phase->repeat);
        survives->details = text_join(lines, "\n");
    } else if (text_equal(phase->status, "ok")) {
        claim_pass(survives);
        survives->details = is_mix ? NULL : achievement(session, phase);
    } else if (text_equal(phase->status, "skipped")) {
        claim_waive(survives, "--skip names it");
    } else if (text_equal(phase->status, "untried")) {
        claim_doubt(survives, "%s; to do without it, add --skip=%s:%s", phase->detail, label, name);
    } else if (text_equal(phase->status, "too-short")) {
        claim_doubt(survives, "the time ran out before every allocator had had one whole round; "
                              "raise --duration");
    } else if (is_mix) {
        claim_doubt(survives, "it was interrupted after %s, with no damage found until then",
                    show_duration((double)phase->wall_ns));
    } else {
        claim_doubt(survives, session->phases->is_finding
                                  ? "it did not run, since the mix had failed"
                                  : "the run was interrupted");
    }
}

void stress_record(allocator_report *to, const stress_session *session)
{
    json_t *counts = json_object(), *phases = json_array();
#define X(name, label)                                                                             \
    json_object_set_new(counts, #name, json_integer((json_int_t)session->counts.name));
    STRESS_COUNTERS(X)
#undef X
    for (size_t i = 0; i < session->allocators.count; i++)
        json_object_set_new(json_array_get(json_object_get(to->document, "allocators"), i),
                            "allocations", json_integer((json_int_t)session->counts.served[i]));
    for (size_t i = 1; i < session->phase_count; i++)
        json_array_append_new(phases, phase_to_json(&session->phases[i]));
    const stress_plan *plan = &session->plan;
    const phase_result *deciding = deciding_phase(session);
    json_object_update_new(
        to->document,
        json_pack(
            "{sI sI sI sf so so so so ss sI so}", "seed", (json_int_t)plan->seed, "threads",
            (json_int_t)plan->threads, "max_memory_bytes", (json_int_t)plan->max_memory, "seconds",
            (double)session->phases->wall_ns / SECOND, "counts", counts, "peak_rss_bytes",
            session->peak_resident ? json_integer(session->peak_resident) : json_null(), "balance",
            has_balance(session) ? json_integer(session->balance) : json_null(), "failure",
            deciding && deciding->is_finding ? failure_to_json(deciding) : json_null(), "status",
            deciding ? deciding->status : "ok", "heap_bytes", (json_int_t)plan->heap_bytes,
            "phases", phases));
    for (size_t i = 0; i < session->phase_count; i++)
        add_claim(&to->claims, session, &session->phases[i]);
}
