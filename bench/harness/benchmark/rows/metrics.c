#include "benchmark/rows/metrics.h"

#include "base/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Returns what follows the word, or NULL if it is empty or too long. */
static const char *take_word(const char *text, const char *letters, char *word, size_t size)
{
    size_t length = strspn(text, letters);
    if (length == 0 || length >= size)
        return NULL;
    *(char *)mempcpy(word, text, length) = '\0';
    return text + length;
}

const char *metrics_parse_heading(const char *text, metric *parsed)
{
    *parsed = (metric){0};
    text = take_word(text, METRIC_NAME_LETTERS, parsed->name, sizeof parsed->name);
    if (!text)
        return NULL;
    parsed->higher_is_better = text_after(text, ":higher:");
    return text_after(text, parsed->higher_is_better ? ":higher:" : ":lower:");
}

bool metrics_parse(const char *column, metric_list *parsed)
{
    for (parsed->count = 0; *(column += strspn(column, " ")); parsed->count++) {
        metric next;
        const char *number = metrics_parse_heading(column, &next);
        if (!number || !isdigit((unsigned char)*number) || parsed->count == METRICS_MOST)
            return false;
        char *end;
        next.value = strtod(number, &end);
        column = *end == ':' ? take_word(end + 1, METRIC_UNIT_LETTERS, next.unit, sizeof next.unit)
                             : end;
        if (!column || (*column && *column != ' ') || next.value > METRIC_LARGEST)
            return false;
        parsed->items[parsed->count] = next;
    }
    return true;
}

const char *metrics_spell(const metric_list *all)
{
    text_list words = {0};
    for (const metric *each = all->items; each < all->items + all->count; each++)
        text_list_format(&words, "%s:%s:%.15g%s%s", each->name,
                         each->higher_is_better ? "higher" : "lower", each->value,
                         *each->unit ? ":" : "", each->unit);
    return text_join(words, " ");
}

double metrics_value(const row *sample, const metric *which)
{
    metric_list all;
    if (!row_is_ok(sample) || !metrics_parse(sample->metrics, &all))
        return NAN;
    for (const metric *each = all.items; each < all.items + all.count; each++)
        if (text_equal(each->name, which->name) && text_equal(each->unit, which->unit) &&
            each->higher_is_better == which->higher_is_better)
            return each->value;
    return NAN;
}

const char *metrics_show(double value, const metric *which)
{
    if (isnan(value))
        return "-";
    const char *unit = which->unit;
    const char *per = strchrnul(unit, '/');
    if (text_after(unit, "ns") == per)
        return arena_format("%s%s", show_duration(value), per);
    if (text_after(unit, "B") == per)
        return arena_format("%s%s", show_bytes(value), per);
    const char *number = value < 1 ? arena_format("%.3g", value) : show_rate(value);
    return arena_format("%s%s%s", number, isalpha((unsigned char)*unit) ? " " : "", unit);
}
