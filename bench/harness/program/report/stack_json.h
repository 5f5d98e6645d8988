/* The stacks and sites of a report's groups, in JSON. And the rows that all tables of its keys
 * share. */
#pragma once

#include "base/json_table.h"
#include "program/report/report.h"

/* The reader's context. Each distinct frame is kept once. */
typedef struct report_reading {
    program_report *report;
    memsys_profile *frames; /* in the arena: it is not for the library to free */
    intern_table frame_texts;
} report_reading;

#define TEXTS KEY_LIST, KEY_ONE_LINE, KEY_ITEM(const char *, KEY_TEXT)
#define OBJECTS(type, rules, keys) KEY_LIST, rules, KEY_ITEM(type, KEY_OBJECT, 0, keys)
#define LINES(type, rules, keys) KEY_LIST, rules, KEY_ITEM(type, KEY_OBJECT, KEY_ONE_LINE, keys)

#define SECONDS(name, type, member, rules)                                                         \
    {                                                                                              \
        KEY_AT(name, type, member), KEY_NUMBER, rules, .most = 1e9                                 \
    }

#define GROUP(name, member)                                                                        \
    {                                                                                              \
        KEY_AT(name, report_group, member), KEY_NUMBER, KEY_REQUIRED                               \
    }
#define BLOCKS GROUP("blocks", count), GROUP("bytes", bytes)

/* Rows for any struct that starts with a report_group. */
#define STACK_KEY                                                                                  \
    {                                                                                              \
        "stack", .kind = KEY_CUSTOM, .rules = KEY_REQUIRED, .write = stack_json_write,             \
                 .read = stack_json_read                                                           \
    }
#define SITE_KEY                                                                                   \
    {                                                                                              \
        "site", .kind = KEY_CUSTOM, .write = stack_json_write_site, .read = stack_json_read_site   \
    }

void stack_json_write(json_writer *out, const char *name, const void *group);
void stack_json_read(json_reader *in, void *group);
void stack_json_write_site(json_writer *out, const char *name, const void *group);
void stack_json_read_site(json_reader *in, void *group);
