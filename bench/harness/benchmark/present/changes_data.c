/* A comparison as JSON. docs/json.md lists the fields, which scripts depend on. */
#include "benchmark/present/changes.h"

#include "base/output.h"
#include "outcome/outcome.h"

#include <ctype.h>
#include <math.h>

json_t *changes_json_number(double value)
{
    if (fabs(value) < 0x1p53 && value == floor(value))
        return json_integer((json_int_t)value);
    return json_number_or_null(value);
}

static json_t *text_or_null(const char *text)
{
    return text ? output_json_text(text) : json_null();
}

const char *changes_identifier(const char *name)
{
    char *word = arena_alloc(strlen(name) + 1, 1);
    for (char *end = word; *name; name++)
        if (*name != '.')
            *end++ = (char)(*name == ' ' ? '_' : tolower((unsigned char)*name));
    return word;
}

static const char *key_of(const check *result)
{
    const char *name = changes_identifier(aspect_name(result->aspect));
    return result->metric ? arena_format("%s:%s", name, result->metric->name) : name;
}

json_t *changes_check_to_json(const check *result)
{
    return json_pack("{ss sb so so so so so so so}", "verdict",
                     changes_identifier(verdict_name(result->verdict)), "advice", result->advice,
                     "base", changes_json_number(result->before), "new",
                     changes_json_number(result->after), "change",
                     changes_json_number(changes_shown(result).centre), "low",
                     changes_json_number(changes_shown(result).low), "high",
                     changes_json_number(changes_shown(result).high), "p_value",
                     changes_json_number(result->p_value), "reason", text_or_null(result->reason));
}

static json_t *judgement_to_json(const judgement *item)
{
    const row *first = item->first;
    json_t *object = item->pooled
                         ? json_pack("{sI}", "cells", (json_int_t)item->pooled)
                         : json_pack("{so so sI so}", "workload", text_or_null(first->workload),
                                     "params", text_or_null(first->params), "threads",
                                     (json_int_t)first->threads, "pass", text_or_null(first->pass));
    json_t *checks = json_object();
    for (const check *each = item->checks; each < item->checks + item->check_count; each++)
        json_object_set_new(checks, key_of(each), changes_check_to_json(each));
    json_object_update_new(
        object, json_pack("{so so ss so so so}", "allocator", text_or_null(first->allocator),
                          "mode", text_or_null(first->mode), "verdict",
                          changes_identifier(verdict_name(item->verdict)), "reason",
                          text_or_null(item->deciding ? item->deciding->reason : item->reason),
                          "causes", output_json_texts(item->causes), "checks", checks));
    return object;
}

static json_t *judgements_to_json(const judgement *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, judgement_to_json(&items[i]));
    return array;
}

json_t *changes_json_head(const comparison *whole, const char *summary)
{
    const comparison_rules *rules = &whole->rules;
    const claim_list *claims = &whole->claims;
    json_t *by_verdict = json_object();
    for (verdict which = 0; which < VERDICT_COUNT; which++)
        json_object_set_new(by_verdict, changes_identifier(verdict_name(which)),
                            json_integer((json_int_t)whole->counts[which]));
    json_t *settings =
        json_pack("{sf sf so sf sb sb sb sf sb sf}", "threshold", rules->threshold,
                  "overall_threshold", rules->overall_threshold, "max_overhead",
                  changes_json_number(rules->budget), "memory_floor", rules->memory_floor,
                  "absolute", rules->absolute, "allow_missing", rules->allow_missing, "strict",
                  rules->strict, "latency_threshold", rules->latency_threshold, "paired",
                  rules->paired, "count_threshold", rules->count_threshold);
    enum exit_status status = outcome_status(claims);
    json_t *outcome = outcome_to_json(claims);
    json_t *first_doubt = json_array_get(json_object_get(outcome, "not_judged"), 0);
    json_t *error = status == EXIT_TROUBLE ? json_object_get(first_doubt, "reason") : NULL;
    return json_pack("{si si so so sO? so so so}", "format", 1, "exit_status", (int)status,
                     "outcome", outcome, "summary", output_json_text(outcome_line(claims, summary)),
                     "error", error, "settings", settings, "counts", by_verdict, "notes",
                     output_json_texts(whole->notes));
}

json_t *changes_to_json(const comparison *whole, bool every_cell)
{
    (void)every_cell; /* a script always gets all */
    return json_pack("{so so}", "cells", judgements_to_json(whole->cells, whole->count), "overall",
                     judgements_to_json(whole->overall, whole->overall_count));
}
