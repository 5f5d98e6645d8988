#include "base/json_table.h"

#include <errno.h>
#include <math.h>

enum { LONGEST_LEAD = 4096 };
static const char byte_order_mark[] = "\xef\xbb\xbf"; /* which editors put before the text */

static bool is_space(int letter)
{
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

static bool is_lead(int letter, size_t place)
{
    return is_space(letter) || (place < 3 && letter == (unsigned char)byte_order_mark[place]);
}

bool json_is_next(FILE *stream)
{
    int lead[LONGEST_LEAD], last;
    size_t count = 0;
    do
        last = lead[count] = getc(stream);
    while (is_lead(last, count++) && count < LONGEST_LEAD);
    while (count)
        ungetc(lead[--count], stream);
    return last == '{' || last == '[';
}

static void advance(json_reader *in)
{
    in->line += in->next == '\n';
    in->next = in->is_broken ? EOF
               : !in->replay ? getc_unlocked(in->stream)
               : *in->replay ? (unsigned char)*in->replay++
                             : EOF;
}

static int peek(json_reader *in)
{
    while (is_space(in->next))
        advance(in);
    return in->next;
}

static void stop(json_reader *in, const char *cause)
{
    if (!in->is_broken)
        problem_set(in->error, "line %zu: %s", in->line,
                    ferror(in->stream) ? strerror(errno) : text_printable(cause));
    in->is_broken = true;
    in->next = EOF;
}

static bool accept(json_reader *in, int letter)
{
    bool is_there = peek(in) == letter;
    if (is_there)
        advance(in);
    return is_there;
}

static void expect(json_reader *in, int letter)
{
    if (!accept(in, letter))
        stop(in,
             in->next == EOF ? "the text ends too soon" : arena_format("'%c' expected", letter));
}

void json_refuse(json_reader *in, const char *wanted)
{
    if (in->is_broken || in->is_refused)
        return;
    const char *path = "";
    for (size_t i = 0; i < in->depth; i++)
        path = in->path[i].name ? arena_format("%s%s%s", path, i ? "." : "", in->path[i].name)
                                : arena_format("%s[%zu]", path, in->path[i].index);
    problem_set(in->error, "%s must be %s", path, wanted);
    in->is_refused = true;
}

static void keep(json_reader *in, int letter)
{
    key *token = &in->token;
    if (token->length + 1 < token->capacity)
        token->bytes[token->length++] = (char)letter;
    else if (token->length < JSON_LONGEST_VALUE)
        key_add(token, &(char){(char)letter}, 1);
    else
        stop(in, "a value is longer than 16 MiB");
}

/* The text of one value, unchecked. A run of white space in it becomes one space. */
static void take_token(json_reader *in)
{
    bool is_quoted = false, is_escaped = false;
    size_t depth = 0;
    in->token.length = 0;
    for (int letter = peek(in); letter != EOF; letter = in->next) {
        if (is_quoted) {
            is_quoted = is_escaped || letter != '"';
            is_escaped = !is_escaped && letter == '\\';
        } else if (!depth && (is_space(letter) || letter == ',' || letter == ':' || letter == ']' ||
                              letter == '}')) {
            return;
        } else if (is_space(letter)) {
            keep(in, ' ');
            peek(in);
            continue;
        } else {
            is_quoted = letter == '"';
            depth += letter == '{' || letter == '[';
            depth -= letter == '}' || letter == ']';
        }
        keep(in, letter);
        advance(in);
    }
    if (depth || is_quoted || !in->token.length)
        stop(in, "the text ends too soon");
}

/* NULL if it is not one. */
static json_t *take_scalar(json_reader *in)
{
    take_token(in);
    json_error_t fault;
    errno = 0; /* Jansson calls a lack of memory a fault of syntax */
    json_t *value = json_loadb(in->token.length ? in->token.bytes : "", in->token.length,
                               JSON_DECODE_ANY, &fault);
    require_memory(value || errno != ENOMEM);
    if (!value)
        stop(in, json_error_code(&fault) == json_error_invalid_utf8
                     ? "this is not UTF-8 text; save the file as UTF-8"
                     : fault.text);
    return value;
}

static const char *lasting(json_reader *in, const char *text)
{
    return intern_key(&in->texts, intern_add_text(&in->texts, text));
}

static const char *describe(const json_key *row)
{
    switch (row->kind) {
    case KEY_INTEGER:
    case KEY_NUMBER:
        return row->rules & KEY_SIGNED ? "a number"
               : row->most > 0         ? arena_format("a number from 0 to %.0f", row->most)
               : row->size < 8         ? "a number from 0 to 2^31"
                                       : "a number from 0 to 2^60";
    case KEY_FLAG:
        return "true or false";
    case KEY_TEXT:
        return "text";
    case KEY_CHOICE:
        return arena_format("one of %s", text_join(text_list_of(row->choices), ", "));
    case KEY_OBJECT:
    case KEY_PART:
        return "an object";
    default:
        return "a list";
    }
}

static void set_integer(const json_key *row, void *member, int64_t value)
{
    if (row->size == sizeof(int32_t))
        *(int32_t *)member = (int32_t)value;
    else
        *(int64_t *)member = value;
}

/* False if the value does not suit the key. */
static bool store(json_reader *in, const json_key *row, void *member, const json_t *value)
{
    double number = json_number_value(value);
    double most = row->most > 0 ? row->most : row->size < 8 ? INT32_MAX : JSON_LARGEST_NUMBER;
    bool is_number =
        json_is_number(value) && number <= most && number >= (row->rules & KEY_SIGNED ? -most : 0);
    if (row->kind == KEY_INTEGER && is_number) {
        set_integer(row, member,
                    json_is_integer(value) ? json_integer_value(value) : (int64_t)number);
    } else if (row->kind == KEY_NUMBER && is_number) {
        *(double *)member = number;
    } else if (row->kind == KEY_FLAG && json_is_boolean(value)) {
        *(bool *)member = json_is_true(value) == !(row->rules & KEY_NEGATED);
    } else if (row->kind == KEY_TEXT && json_is_string(value)) {
        *(const char **)member = lasting(in, json_string_value(value));
    } else if (row->kind == KEY_CHOICE && json_is_string(value)) {
        int64_t i = 0;
        while (row->choices[i] && !text_equal(row->choices[i], json_string_value(value)))
            i++;
        set_integer(row, member, row->choices[i] ? i : 0);
        return row->choices[i];
    } else {
        return false;
    }
    return true;
}

static void set_absent(json_reader *in, const json_key *row, void *member)
{
    if (row->rules & KEY_REQUIRED)
        json_refuse(in, describe(row));
    if (row->kind == KEY_TEXT)
        *(const char **)member = lasting(in, "");
    else if (row->kind == KEY_NUMBER && row->rules & KEY_NULLABLE)
        *(double *)member = NAN;
}

static void read_items(json_reader *in, const json_key *item, void *member)
{
    struct {
        char *items;
        size_t count;
    } list = {0};
    for (bool more = !accept(in, ']'); more; list.count++) {
        in->path[in->depth - 1].name = NULL;
        in->path[in->depth - 1].index = list.count;
        char *added = member;
        if (item && item->size) {
            list.items = arena_grow(list.items, list.count, item->size);
            added = memset(list.items + list.count * item->size, 0, item->size);
        }
        if (!json_read(in, item, added) && item)
            json_refuse(in, describe(item));
        if (!(more = accept(in, ',')))
            expect(in, ']');
    }
    if (item)
        memcpy(member, &list, sizeof list);
}

static void read_members(json_reader *in, const json_key *keys, void *whole)
{
    uint64_t seen = 0;
    for (bool more = !accept(in, '}'); more;) {
        json_t *name = peek(in) == '"' ? take_scalar(in) : NULL;
        const json_key *row = name ? keys : NULL;
        while (row && row->name && !text_equal(row->name, json_string_value(name)))
            row++;
        row = row && row->name ? row : NULL;
        expect(in, name ? ':' : '"');
        json_decref(name);
        uint64_t bit = row ? UINT64_C(1) << (row - keys) : 0;
        if (seen & bit)
            stop(in, arena_format("\"%s\" is there twice", row->name));
        seen |= bit;
        in->path[in->depth - 1].name = row ? row->name : "";
        json_read(in, row, whole);
        if (!(more = accept(in, ',')))
            expect(in, '}');
    }
    for (const json_key *row = keys; row && row->name; row++) {
        in->path[in->depth - 1].name = row->name;
        if (!(seen >> (row - keys) & 1))
            set_absent(in, row, (char *)whole + row->offset);
    }
}

static void read_contents(json_reader *in, const json_key *row, void *member)
{
    bool is_list = in->next == '[';
    if (row &&
        (is_list ? row->kind != KEY_LIST : row->kind != KEY_OBJECT && row->kind != KEY_PART)) {
        json_refuse(in, describe(row));
        row = NULL;
    }
    if (in->depth == JSON_DEEPEST) {
        stop(in, "it is nested too deeply");
        return;
    }
    advance(in);
    in->depth++;
    (is_list ? read_items : read_members)(in, row ? row->inner : NULL, member);
    in->depth--;
    if (row && row->kind == KEY_PART)
        *(bool *)member = true;
}

bool json_read(json_reader *in, const json_key *row, void *whole)
{
    row = row && row->kind == KEY_CUSTOM && !row->read ? NULL : row;
    void *member = row ? (char *)whole + row->offset : NULL;
    if (row && row->kind == KEY_CUSTOM) {
        row->read(in, member);
        return true;
    }
    if (peek(in) == '{' || in->next == '[') {
        read_contents(in, row, member);
        return true;
    }
    json_t *value = take_scalar(in);
    bool is_null = !value || json_is_null(value);
    if (row && is_null && row->rules & KEY_OR_UNKNOWN)
        set_integer(row, member, JSON_UNKNOWN);
    else if (row && is_null)
        set_absent(in, row, member);
    else if (row && !store(in, row, member, value))
        json_refuse(in, describe(row));
    json_decref(value);
    return !is_null;
}

size_t json_read_once(json_reader *in, const json_key *row, void *whole, intern_table *seen)
{
    if (peek(in) != '{') {
        json_read(in, row, whole);
        return INTERN_ABSENT;
    }
    take_token(in);
    size_t known = seen->count, number = intern_add(seen, in->token.bytes, in->token.length);
    if (number == known) {
        int next = in->next;
        in->replay = intern_key(seen, number);
        in->next = ' ';
        json_read(in, row, whole);
        if (peek(in) != EOF)
            stop(in, "',' expected");
        in->replay = NULL;
        in->next = in->is_broken ? EOF : next;
    }
    return number;
}

bool json_read_document(json_reader *in, const json_key *keys, void *whole)
{
    in->line = 1;
    advance(in);
    for (size_t place = 0; is_lead(in->next, place); place++)
        advance(in);
    json_read(in, &(json_key){.kind = KEY_OBJECT, .rules = KEY_REQUIRED, .inner = keys}, whole);
    if (peek(in) != EOF || ferror(in->stream))
        stop(in, "more follows the end");
    return !in->is_broken && !in->is_refused;
}
