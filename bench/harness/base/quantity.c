#include "base/quantity.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct unit {
    const char *name;
    double size;
} unit;

/* Largest first, and each list ends with the unit that has no name. */
static const unit *units_of(quantity_kind kind)
{
    static const unit amounts[] = {{"GiB", 1 << 30}, {"G", 1e9}, {"MiB", 1 << 20}, {"M", 1e6},
                                   {"KiB", 1 << 10}, {"k", 1e3}, {"", 1}};
    static const unit times[] = {{"h", 3600e9}, {"m", 60e9}, {"s", 1e9}, {"ms", 1e6}, {"", 1e9}};
    static const unit percent[] = {{"%", 1}, {"", 1}};
    static const unit none[] = {{"", 1}};
    return kind == QUANTITY_DURATION  ? times
           : kind == QUANTITY_PERCENT ? percent
           : kind == QUANTITY_REAL    ? none
                                      : amounts;
}

static bool is_whole(quantity_kind kind)
{
    return kind == QUANTITY_COUNT || kind == QUANTITY_BYTES;
}

/* strtod alone would take signs, spaces, hexadecimal, "inf" and "nan". */
static double read_number(const char *text, quantity_kind kind)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || !strchr("0123456789.", *text) ||
        strspn(text, "0123456789.eE+-") < (size_t)(end - text))
        return NAN;
    for (const unit *candidate = units_of(kind);; candidate++) {
        if (text_equal(end, candidate->name))
            return number * candidate->size;
        if (!*candidate->name)
            return NAN;
    }
}

bool quantity_parse(const char *text, quantity_kind kind, double lowest, double highest,
                    double *value, problem *error)
{
    double number = read_number(text, kind);
    if (is_whole(kind)) /* 1.1k is 1100, though not quite so in binary */
        number = fabs(number - round(number)) < 1e-6 ? round(number) : (double)NAN;
    if (number >= lowest && number <= highest) {
        *value = number;
        return true;
    }
    const char *what = kind == QUANTITY_DURATION ? "a time"
                       : kind == QUANTITY_BYTES  ? "a size"
                       : is_whole(kind)          ? "a whole number"
                                                 : "a number";
    /* For 4K or 10sec, the range alone does not say what is wrong. */
    size_t digits = strspn(text, "0123456789.");
    bool bad_unit = digits > 0 && text[digits] && isnan(read_number(text, kind));
    const char *units = kind == QUANTITY_DURATION ? "; the units are ms, s, m and h"
                        : kind == QUANTITY_BYTES  ? "; the units are KiB, MiB, GiB, k, M and G"
                                                  : "";
    return problem_set(error, "'%.100s' is not %s from %s%s", text, what,
                       quantity_spell_range(kind, lowest, highest), bad_unit ? units : "");
}

const char *quantity_spell(double value, quantity_kind kind)
{
    for (const unit *candidate = units_of(kind); *candidate->name; candidate++) {
        bool binary = strchr(candidate->name, 'i');
        bool suits =
            kind == QUANTITY_DURATION || (is_whole(kind) && binary == (kind == QUANTITY_BYTES));
        if (suits && value >= candidate->size && fmod(value, candidate->size) == 0)
            return arena_format("%.15g%s", value / candidate->size, candidate->name);
    }
    return kind == QUANTITY_DURATION ? arena_format("%.15gms", value / 1e6)
                                     : arena_format("%.15g", value);
}

const char *quantity_spell_range(quantity_kind kind, double lowest, double highest)
{
    return arena_format("%s to %s", quantity_spell(lowest, kind), quantity_spell(highest, kind));
}

const char *show_three_digits(double value)
{
    if (isnan(value))
        return "-";
    return arena_format("%.*f", fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2, value);
}

static const char *show_scaled(double value, double step, const char *const names[static 4])
{
    if (isnan(value))
        return "-";
    size_t index = 0;
    for (; index < 3 && fabs(value) >= 999.5; index++)
        value /= step;
    bool exact = index == 0 && value == round(value);
    return arena_format("%s%s", exact ? arena_format("%.0f", value) : show_three_digits(value),
                        names[index]);
}

const char *show_bytes(double bytes)
{
    return show_scaled(round(bytes), 1024, (const char *const[]){" B", " KiB", " MiB", " GiB"});
}

const char *show_rate(double count)
{
    return show_scaled(count, 1000, (const char *const[]){"", " k", " M", " G"});
}

const char *show_duration(double nanoseconds)
{
    return show_scaled(nanoseconds, 1000, (const char *const[]){" ns", " us", " ms", " s"});
}

const char *show_count(int64_t count)
{
    const char *digits = arena_format("%" PRId64, count);
    char *shown = arena_alloc(32, 1);
    size_t used = 0;
    for (size_t left = strlen(digits); left > 0; left--, digits++) {
        shown[used++] = *digits;
        if (*digits != '-' && left > 1 && left % 3 == 1)
            shown[used++] = ',';
    }
    return shown;
}

const char *show_counted(int64_t count, const char *one, const char *many)
{
    return arena_format("%s %s", show_count(count), count == 1 ? one : many);
}
