#include "program/report/memory_json.h"

#include "program/report/stack_json.h"

#include <math.h>

#define CALLS                                                                                      \
    GROUP("allocs", count), GROUP("bytes", bytes),                                                 \
    {                                                                                              \
        KEY_AT("temporary", report_group, temporary), KEY_NUMBER, KEY_NULLABLE                     \
    }

#define PART_KEY                                                                                   \
    {                                                                                              \
        KEY_AT("part", report_group, part), KEY_CHOICE, .choices = resident_part_names             \
    }
#define PART_BYTES(id, name, meaning)                                                              \
    {KEY_AT(name, report_parts, of[RESIDENT_##id]), KEY_NUMBER, KEY_NULLABLE | KEY_SPARSE},

static const json_key part_keys[] = {RESIDENT_PART_LIST(PART_BYTES){0}};
static const json_key holder_keys[] = {PART_KEY, GROUP("bytes", bytes), SITE_KEY, STACK_KEY, {0}};
static const json_key holder_site_keys[] = {PART_KEY, GROUP("bytes", bytes), SITE_KEY, {0}};
const json_key memory_json_resident[] = {
    {KEY_AT("bytes", report_resident, bytes), KEY_NUMBER, KEY_REQUIRED},
    {KEY_AT("swapped_bytes", report_resident, swapped), KEY_NUMBER, KEY_NULLABLE},
    SECONDS("seconds", report_resident, seconds, KEY_NULLABLE),
    {KEY_AT("quarantine", report_resident, has_quarantine), KEY_FLAG, KEY_SPARSE},
    {KEY_AT("parts", report_resident, parts), KEY_PART, KEY_REQUIRED, part_keys},
    {KEY_AT("sites", report_resident, sites), LINES(report_group, 0, holder_site_keys)},
    {KEY_AT("groups", report_resident, groups), OBJECTS(report_group, 0, holder_keys)},
    {0}};

static void write_part(json_writer *out, const char *name, const void *member)
{
    json_write(out, &(json_key){name, .kind = KEY_TEXT, .rules = KEY_NULLABLE},
               &resident_part_names[*(const resident_part *)member]);
}

static void read_part(json_reader *in, void *member)
{
    json_key row = {.size = sizeof(resident_part), KEY_CHOICE, .choices = resident_part_names};
    if (!json_read(in, &row, member))
        *(resident_part *)member = RESIDENT_NO_PART;
}

/* It follows from the bytes, and so is never read. */
static void write_kind(json_writer *out, const char *name, const void *group)
{
    const char *kind = report_rise_kind(group);
    json_write(out, &(json_key){name, .kind = KEY_TEXT, .rules = KEY_NULLABLE}, &kind);
}

static void write_scanned(json_writer *out, const char *name, const void *bytes)
{
    const program_report *report = out->context;
    if (report->is_running && report->leaks.is_measured)
        json_write(out, &(json_key){name, .kind = KEY_NUMBER}, bytes);
}

static void read_scanned(json_reader *in, void *bytes)
{
    json_read(in, &(json_key){.size = sizeof(double), KEY_NUMBER}, bytes);
}

#define SCANNED(name, member)                                                                      \
    {                                                                                              \
        KEY_AT(name, report_group, member), KEY_CUSTOM, .write = write_scanned,                    \
                                                        .read = read_scanned                       \
    }

static const json_key growing_keys[] = {
    {"kind", .kind = KEY_CUSTOM, .write = write_kind},
    SCANNED("lost_bytes", rise.lost),
    SCANNED("reachable_bytes", rise.reachable),
    PART_KEY,
    GROUP("bytes_per_hour", rise.rate),
    {KEY_AT("bytes_per_hour_low", report_group, rise.low), KEY_NUMBER, KEY_SIGNED | KEY_NULLABLE},
    {KEY_AT("bytes_per_hour_high", report_group, rise.high), KEY_NUMBER, KEY_SIGNED | KEY_NULLABLE},
    {KEY_AT("bytes", report_group, bytes), KEY_NUMBER},
    SITE_KEY,
    STACK_KEY,
    {0}};

#define RATE(name, member)                                                                         \
    {                                                                                              \
        KEY_AT(name, report_growth, member), KEY_NUMBER, KEY_NULLABLE | KEY_SIGNED                 \
    }
const json_key memory_json_growth[] = {
    {KEY_AT("verdict", report_growth, verdict), KEY_CHOICE, KEY_REQUIRED, .choices = report_trends},
    {KEY_AT("cause", report_growth, cause), KEY_TEXT, KEY_NULLABLE},
    {KEY_AT("detail", report_growth, detail), KEY_TEXT},
    SECONDS("seconds", report_growth, seconds, 0),
    SECONDS("warm_up_seconds", report_growth, warm_up_seconds, 0),
    SECONDS("idle_seconds", report_growth, idle_seconds, 0),
    {KEY_AT("workers", report_growth, workers), KEY_INTEGER},
    {KEY_AT("part", report_growth, part), KEY_CUSTOM, .write = write_part, .read = read_part},
    RATE("part_bytes_per_hour", part_rate),
    RATE("bytes_per_hour", rate),
    RATE("rss_bytes_per_hour", resident_rate),
    RATE("smallest_seen_bytes_per_hour", smallest_seen),
    {KEY_AT("groups", report_growth, groups), OBJECTS(report_group, KEY_REQUIRED, growing_keys)},
    {0}};

static const json_key box_keys[] = {
    {KEY_AT("depth", report_box, depth), KEY_INTEGER, KEY_REQUIRED},
    {KEY_AT("value", report_box, value), KEY_NUMBER, KEY_REQUIRED},
    {KEY_AT("name", report_box, name), KEY_TEXT},
    {KEY_AT("plumbing", report_box, is_plumbing), KEY_FLAG, KEY_SPARSE},
    {0}};

#define GRAPH(name, type, member)                                                                  \
    {KEY_AT(name, type, member), LINES(report_box, KEY_SPARSE, box_keys)},                         \
    {                                                                                              \
        KEY_AT(name "_least", type, member.least), KEY_NUMBER                                      \
    }
static const json_key view_keys[] = {
    GRAPH("graph", report_view, top_down), GRAPH("bottom_up", report_view, bottom_up), {0}};

#define MEASURE(count_name, group_keys, site_keys)                                                 \
    {KEY_AT(count_name, report_measure, count), KEY_NUMBER, KEY_REQUIRED},                         \
        {KEY_AT("bytes", report_measure, bytes), KEY_NUMBER, KEY_REQUIRED},                        \
        {KEY_AT("estimated", report_measure, is_estimated), KEY_FLAG},                             \
        {KEY_AT("samples", report_measure, samples), KEY_NUMBER, KEY_NULLABLE},                    \
        {KEY_AT("sites", report_measure, sites), LINES(report_group, 0, site_keys)},               \
        {KEY_AT("groups", report_measure, groups),                                                 \
         OBJECTS(report_group, KEY_REQUIRED, group_keys)},                                         \
        GRAPH("graph", report_measure, view.top_down),                                             \
        GRAPH("bottom_up", report_measure, view.bottom_up)

static const json_key held_group_keys[] = {BLOCKS, SITE_KEY, STACK_KEY, {0}};
static const json_key held_site_keys[] = {BLOCKS, SITE_KEY, {0}};
static const json_key call_group_keys[] = {CALLS, SITE_KEY, STACK_KEY, {0}};
static const json_key call_site_keys[] = {CALLS, SITE_KEY, {0}};
const json_key memory_json_live[] = {
    {KEY_AT("rss_bytes", report_measure, resident), KEY_NUMBER, KEY_NULLABLE},
    MEASURE("blocks", held_group_keys, held_site_keys),
    {0}};
const json_key memory_json_peak[] = {
    {KEY_AT("error_bytes", report_measure, error_bytes), KEY_NUMBER, KEY_NULLABLE},
    {KEY_AT("pid", report_measure, pid), KEY_INTEGER, KEY_NULLABLE},
    MEASURE("blocks", held_group_keys, held_site_keys),
    {0}};
const json_key memory_json_allocation[] = {
    {KEY_AT("temporary", report_measure, temporary), KEY_NUMBER, KEY_NULLABLE},
    MEASURE("allocs", call_group_keys, call_site_keys),
    {KEY_AT("by_bytes", report_measure, by_bytes), KEY_PART, 0, view_keys},
    {KEY_AT("by_temporary", report_measure, by_temporary), KEY_PART, 0, view_keys},
    {0}};

const json_key memory_json_point[] = {
    SECONDS("seconds", report_point, seconds, KEY_REQUIRED),
    {KEY_AT("live_bytes", report_point, live_bytes), KEY_NUMBER, KEY_NULLABLE},
    {KEY_AT("rss_bytes", report_point, resident), KEY_NUMBER, KEY_NULLABLE},
    {KEY_AT("parts", report_point, parts), KEY_PART, 0, part_keys},
    {0}};
const json_key memory_json_series[] = {SITE_KEY,
                                       {.name = "live_bytes",
                                        offsetof(report_series, live_bytes),
                                        0,
                                        KEY_LIST,
                                        KEY_ONE_LINE,
                                        KEY_ITEM(double, KEY_NUMBER)},
                                       {0}};
