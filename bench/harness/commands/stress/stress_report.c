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

void stress_present(const page *to, const stress_result *result)
{
    const char *elapsed = show_duration((double)result->wall_ns);
    to->heading(to, arena_format("Stress of %s: %zu thread%s, seed %llu", labels_of(result),
                                 result->plan.threads, result->plan.threads == 1 ? "" : "s",
                                 (unsigned long long)result->plan.seed));
    present_counts(to, result);
    if (!result->is_finding) {
        if (text_equal(result->status, "ok"))
            to->paragraph(to, TONE_GOOD,
                          arena_format("Survived %s, with no damage found.", elapsed));
        return;
    }
    to->heading(to, arena_format("FAILED after %s: %s", elapsed, result->status));
    text_list lines = failure_lines(result);
    for (size_t i = 0; i < lines.count; i++)
        to->paragraph(to, TONE_BAD, lines.items[i]);
    to->paragraph(to, TONE_PLAIN,
                  result->plan.threads == 1
                      ? "Repeat it with:"
                      : "Repeat it with this. Threads interleave anew each time, so a race may "
                        "take several runs:");
    to->verbatim(to, arena_format("  %s", result->repeat));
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
    json_t *failure = !result->is_finding ? json_null()
                                          : json_pack("{so so so so}", "allocator",
                                                      json_text_or_null(result->in_use), "block",
                                                      json_text_or_null(result->block), "damage",
                                                      json_text_or_null(result->damage), "repeat",
                                                      json_text_or_null(result->repeat));
    double seconds = (double)result->wall_ns / SECOND;
    json_object_update_new(
        to->document,
        json_pack("{ss sI sI sI sf so so so so}", "status", result->status, "seed",
                  (json_int_t)result->plan.seed, "threads", (json_int_t)result->plan.threads,
                  "max_memory_bytes", (json_int_t)result->plan.max_memory, "seconds", seconds,
                  "counts", counts, "peak_rss_bytes",
                  result->peak_resident ? json_integer(result->peak_resident) : json_null(),
                  "balance", has_balance(result) ? json_integer(result->balance) : json_null(),
                  "failure", failure));
}

void stress_add_claim(claim_list *claims, const stress_result *result)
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
    } else if (text_equal(result->status, "too-short")) {
        claim_doubt(survives, "the time ran out before every allocator had had one whole round; "
                              "raise --duration");
    } else {
        claim_doubt(survives, "it was interrupted after %s, with no damage found until then",
                    show_duration((double)result->wall_ns));
    }
}
