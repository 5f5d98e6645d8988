#include "base/json_table.h"

#include "base/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { INDENT = 2 };

static void new_line(const json_writer *out)
{
    fprintf(out->stream, "\n%*s", INDENT * out->depth, "");
}

static void begin_value(json_writer *out, const char *name)
{
    if (!out->is_first)
        fputs(out->is_one_line ? ", " : ",", out->stream);
    if (out->depth && !out->is_one_line)
        new_line(out);
    if (name)
        fprintf(out->stream, "\"%s\": ", name);
    out->is_first = false;
}

/* In ASCII, since JSON lets U+009B stand raw and the stream may be a terminal. */
static void put_value(json_writer *out, json_t *value)
{
    out->lacked_memory |=
        !value || (json_dumpf(value, out->stream, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) != 0 &&
                   !ferror(out->stream));
    json_decref(value);
}

void json_write_value(json_writer *out, const char *name, json_t *value)
{
    begin_value(out, name);
    out->lacked_memory |= output_json_lacked_memory();
    put_value(out, value);
}

static void put_text(json_writer *out, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end)
        put_value(out, output_json_text(text));
    else
        fprintf(out->stream, "\"%s\"", text);
}

/* With all the digits that it takes to read the same number back. */
static void put_number(FILE *stream, double number)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", number);
    if (number == floor(number) && fabs(number) <= JSON_LARGEST_NUMBER)
        fprintf(stream, "%" PRId64, (int64_t)number);
    else if (strtod(digits, NULL) == number)
        fputs(digits, stream);
    else
        fprintf(stream, "%.17g", number);
}

static int64_t integer_at(const json_key *row, const void *member)
{
    return row->size == sizeof(int32_t) ? *(const int32_t *)member : *(const int64_t *)member;
}

static text_list list_at(const void *member)
{
    text_list list;
    return *(text_list *)memcpy(&list, member, sizeof list);
}

static bool is_empty(const json_key *row, const void *member)
{
    switch (row->kind) {
    case KEY_INTEGER:
        return integer_at(row, member) == (row->rules & KEY_OR_UNKNOWN ? JSON_UNKNOWN : 0);
    case KEY_NUMBER:
        return !isfinite(*(const double *)member);
    case KEY_TEXT:
        return !*(const char *const *)member || !**(const char *const *)member;
    case KEY_LIST:
        return list_at(member).count == 0;
    case KEY_FLAG:
    case KEY_PART:
        return !*(const bool *)member;
    default:
        return false;
    }
}

static void put_contents(json_writer *out, const json_key *row, const void *member)
{
    bool is_list = row->kind == KEY_LIST, was_one_line = out->is_one_line;
    fputc(is_list ? '[' : '{', out->stream);
    out->depth++;
    out->is_first = true;
    out->is_one_line |= (row->rules & KEY_ONE_LINE) != 0;
    if (is_list) {
        text_list list = list_at(member);
        for (size_t i = 0; i < list.count && !ferror(out->stream); i++)
            json_write(out, row->inner, (const char *)list.items + i * row->inner->size);
    } else {
        for (const json_key *each = row->inner; each->name; each++)
            json_write(out, each, member);
    }
    out->depth--;
    if (!out->is_first && !out->is_one_line)
        new_line(out);
    fputc(is_list ? ']' : '}', out->stream);
    out->is_first = false;
    out->is_one_line = was_one_line;
}

void json_write(json_writer *out, const json_key *row, const void *whole)
{
    const void *member = (const char *)whole + row->offset;
    bool is_nothing = is_empty(row, member);
    if (row->kind == KEY_CUSTOM)
        row->write(out, row->name, member);
    if (row->kind == KEY_CUSTOM ||
        (is_nothing && (row->kind == KEY_PART || row->rules & KEY_SPARSE)))
        return;
    begin_value(out, row->name);
    if (is_nothing && (row->kind == KEY_NUMBER || row->rules & (KEY_NULLABLE | KEY_OR_UNKNOWN)))
        fputs("null", out->stream);
    else if (row->kind == KEY_INTEGER)
        fprintf(out->stream, "%" PRId64, integer_at(row, member));
    else if (row->kind == KEY_NUMBER)
        put_number(out->stream, *(const double *)member);
    else if (row->kind == KEY_FLAG)
        fputs(is_nothing == !(row->rules & KEY_NEGATED) ? "false" : "true", out->stream);
    else if (row->kind == KEY_TEXT)
        put_text(out, is_nothing ? "" : *(const char *const *)member);
    else if (row->kind == KEY_CHOICE)
        put_text(out, row->choices[integer_at(row, member)]);
    else
        put_contents(out, row, member);
}

bool json_write_document(FILE *stream, const json_key *keys, const void *whole)
{
    json_writer out = {stream, whole, .is_first = true};
    json_write(&out, &(json_key){.kind = KEY_OBJECT, .inner = keys}, whole);
    fputc('\n', stream);
    return !out.lacked_memory;
}
