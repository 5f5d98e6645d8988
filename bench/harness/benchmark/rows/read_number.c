#include "benchmark/rows/read_number.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { LONGEST_NUMBER = 64, GROUP = 3 };

/* A number taken apart: its digits, and the marks that stood between them. */
typedef struct spelling {
    bool negative, has_exponent;
    char digits[LONGEST_NUMBER + 1];
    int digit_count, mark_count, exponent;
    struct {
        char sign; /* '.', ',', or ' ' for all that can only group thousands */
        int after; /* this many digits */
    } marks[LONGEST_NUMBER];
} spelling;

static const char *after_any(const char *text, const char *const *choices)
{
    for (; *choices; choices++)
        if (text_after(text, *choices))
            return text_after(text, *choices);
    return NULL;
}

static bool take_apart(const char *text, spelling *parts)
{
    static const char *const minuses[] = {"-", "\u2212", NULL};
    static const char *const spacers[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019", NULL};
    const char *rest = after_any(text, minuses);
    parts->negative = rest != NULL;
    for (text = rest ? rest : text + (*text == '+'); *text && tolower((unsigned char)*text) != 'e';
         text = rest) {
        rest = text + 1;
        if (isdigit((unsigned char)*text)) {
            parts->digits[parts->digit_count++] = *text;
            continue;
        }
        bool point_or_comma = *text == '.' || *text == ',';
        if (!point_or_comma && !(rest = after_any(text, spacers)))
            return false;
        parts->marks[parts->mark_count].sign = (char)(point_or_comma ? *text : ' ');
        parts->marks[parts->mark_count++].after = parts->digit_count;
    }
    if (*text) {
        const char *digits = text + 1 + (text[1] == '+' || text[1] == '-');
        size_t length = strspn(digits, "0123456789");
        if (length == 0 || length > 3 || digits[length])
            return false;
        parts->has_exponent = true;
        parts->exponent = (int)strtol(text + 1, NULL, 10);
    }
    return parts->digit_count > 0;
}

/* Whether the first `count` marks are one sign, every three digits up to the digit `end`. */
static bool marks_are_groups(const spelling *parts, int count, int end)
{
    for (int i = 0; i < count; i++)
        if (parts->marks[i].sign != parts->marks[0].sign ||
            parts->marks[i].after != end - GROUP * (count - i))
            return false;
    return count == 0 || (parts->marks[0].after >= 1 && parts->marks[0].after <= GROUP &&
                          parts->digits[0] != '0' && !parts->has_exponent);
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* The decimal mark that 1.234 or 1,234 was written under, or 0 if nothing tells. */
static char likely_decimal_mark(const spelling *parts, bool whole, const number_style *style)
{
    char sign = parts->marks[0].sign;
    if (style->decimal_mark)
        return style->decimal_mark;
    if (style->comma_separated && sign == '.')
        return '.';
    if (text_equal(parts->digits + parts->marks[0].after, "000"))
        return 0;
    /* A count has no fraction, and the columns with fractions do not reach a thousand. */
    return (char)(whole ? other_mark(sign) : sign);
}

/* Finds how many of the digits follow the decimal mark. */
static number_outcome find_fraction(const spelling *parts, bool whole, number_style *style,
                                    int *fraction)
{
    if (parts->mark_count == 0)
        return NUMBER_READ;
    char sign = parts->marks[parts->mark_count - 1].sign;
    int position = parts->marks[parts->mark_count - 1].after;
    bool grouped = marks_are_groups(parts, parts->mark_count, parts->digit_count);
    bool decimal = sign != ' ' && (parts->mark_count == 1 || parts->marks[0].sign != sign) &&
                   marks_are_groups(parts, parts->mark_count - 1, position);
    if (!grouped && !decimal)
        return NUMBER_MALFORMED;
    if (grouped && decimal) {
        char mark = likely_decimal_mark(parts, whole, style);
        if (!mark)
            return NUMBER_AMBIGUOUS;
        decimal = mark == sign;
    } else if (sign != ' ') {
        style->decimal_mark = (char)(decimal ? sign : other_mark(sign));
    }
    *fraction = decimal ? parts->digit_count - position : 0;
    return NUMBER_READ;
}

/* In integers throughout, since a double holds only 53 bits of a seed or a byte count. */
static number_outcome make_whole(const spelling *parts, int shift, int64_t *whole)
{
    *whole = 0;
    for (int i = 0; i < parts->digit_count || i < parts->digit_count + shift; i++) {
        int digit = i < parts->digit_count ? parts->digits[i] - '0' : 0;
        if (i >= parts->digit_count + shift) {
            if (digit != 0)
                return NUMBER_NOT_WHOLE;
        } else if (__builtin_mul_overflow(*whole, 10, whole) ||
                   __builtin_add_overflow(*whole, digit, whole)) {
            return NUMBER_TOO_LARGE;
        }
    }
    *whole = parts->negative ? -*whole : *whole;
    return NUMBER_READ;
}

static double make_real(const spelling *parts, int shift)
{
    char plain[2 * LONGEST_NUMBER];
    snprintf(plain, sizeof plain, "%s%se%d", parts->negative ? "-" : "", parts->digits, shift);
    return strtod(plain, NULL);
}

static bool means_empty(const char *text)
{
    static const char *const words[] = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

number_outcome number_read(const char *text, bool whole, number_style *style, number *value)
{
    spelling parts;
    memset(&parts, 0, sizeof parts);
    if (!isdigit((unsigned char)*text) && means_empty(text))
        return NUMBER_EMPTY;
    if (strlen(text) > LONGEST_NUMBER || !take_apart(text, &parts))
        return NUMBER_MALFORMED;
    int fraction = 0;
    number_outcome outcome = find_fraction(&parts, whole, style, &fraction);
    if (outcome != NUMBER_READ)
        return outcome;

    int shift = parts.exponent - fraction;
    *value = (number){.real = make_real(&parts, shift)};
    if (!isfinite(value->real))
        return NUMBER_TOO_LARGE;
    if (shift > 0 && value->real != 0)
        value->rounding = pow(10, shift) / 2 / fabs(value->real);
    return whole ? make_whole(&parts, shift, &value->whole) : NUMBER_READ;
}
