/* A suppression file for the live blocks. Its lines are sorted, and hold no amounts, so that the
 * difference between two files is that between the leaks. */
#include "profile/export/formats.h"

#include "profile/analyse/path.h"

#include <stdlib.h>
#include <string.h>

static void spell(const memsys_path *path, memsys_bytes *line)
{
    line->count = 0;
    for (size_t i = 0; i < path->count; i++) {
        memsys_list_append(line, MEMSYS_PATH_ARROW, i ? strlen(MEMSYS_PATH_ARROW) : 0);
        memsys_list_append(line, path->names[i], strlen(path->names[i]));
    }
}

static int by_text(const void *one, const void *other)
{
    return strcmp(((const memsys_dictionary_key *)one)->bytes,
                  ((const memsys_dictionary_key *)other)->bytes);
}

static bool write_patterns(const memsys_report *report, bool only_lost)
{
    memsys_dictionary lines = {0};
    memsys_bytes line = {0};
    for (size_t i = 0; i < report->groups.count; i++) {
        const memsys_record *record = report->groups.items[i].first;
        if (only_lost && record->kind != MEMSYS_KIND_LOST && record->kind != MEMSYS_KIND_INDIRECT)
            continue;
        memsys_path path;
        memsys_path_of(report->profile, &report->profile->stacks.items[record->stack], false,
                       &path);
        spell(&path, &line);
        if (line.count)
            memsys_dictionary_number(&lines, line.items, line.count);
    }
    if (lines.keys.count) /* nothing is looked up from here on */
        qsort(lines.keys.items, lines.keys.count, sizeof *lines.keys.items, by_text);
    fputs("# Known leaks: what allocated" MEMSYS_PATH_ARROW "where" MEMSYS_PATH_ARROW
          "its callers. Delete a line once its leak is mended.\n",
          report->out);
    for (size_t i = 0; i < lines.keys.count; i++)
        fprintf(report->out, "leak:%s\n", lines.keys.items[i].bytes);
    bool is_whole = !lines.failed && !line.failed;
    memsys_dictionary_free(&lines);
    memsys_list_free(&line);
    return is_whole;
}

bool memsys_write_leak_patterns(const memsys_report *report)
{
    return write_patterns(report, false);
}

bool memsys_write_lost_patterns(const memsys_report *report)
{
    return write_patterns(report, true);
}
