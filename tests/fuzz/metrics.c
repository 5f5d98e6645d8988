/* An input is a program's output, a `metrics` column, and text for `command`. The patterns are
 * fixed: what libc makes of a hostile one is not ours to mend. */
#include "benchmark/measure/metric_reader.h"
#include "fuzz/fuzz.h"

static void require_kept_by_a_row(const metric_list *found)
{
    metric_list again;
    const char *column = metrics_spell(found);
    REQUIRE(metrics_parse(column, &again) && again.count == found->count);
    for (size_t i = 0; i < again.count; i++) {
        const metric *each = &again.items[i];
        REQUIRE(each->value >= 0 && each->value <= METRIC_LARGEST);
        REQUIRE(text_equal(each->unit, found->items[i].unit));
        REQUIRE(*metrics_show(each->value, each));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const char *const specs[] = {"all:lower:=(.*)", "digits:higher:([0-9.]+)",
                                        "parts:lower:^ *([0-9,]*)(.?)|x"};
    const char *text = arena_copy((const char *)bytes, length);
    metric_list found;
    for (size_t i = 0; i < LENGTH(specs); i++) {
        metric_reader reader;
        problem error;
        REQUIRE(metric_reader_open((text_list){(const char **)&specs[i], 1}, &reader, &error));
        error.text[0] = '\0';
        if (metric_reader_read(&reader, text, &found, &error))
            require_kept_by_a_row(&found);
        else
            REQUIRE(error.text[0]);
        metric_reader_close(&reader);
    }
    if (metrics_parse(text, &found))
        require_kept_by_a_row(&found);
    const char *line = text_escaped(text);
    REQUIRE(text_printable(line) == line && text_equal(text_unescaped(line), text));
    REQUIRE(strlen(text_unescaped(text)) <= strlen(text));
    arena_release();
    return 0;
}
