/* An input is the file of `time --suite`. Nothing is run. */
#include "commands/time/suite.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    suite found;
    problem error = {""};
    bool is_read = suite_parse((const char *)bytes, length, &found, &error);
    REQUIRE(is_read ? found.count > 0 && found.count <= SUITE_MOST_PROGRAMS : error.text[0]);
    for (size_t i = 0; is_read && i < found.count; i++) {
        const suite_program *each = &found.items[i];
        REQUIRE(*each->name && text_printable(each->name) == each->name);
        REQUIRE(each->arguments.count > 0 && (i == 0 || each->line > each[-1].line));
    }
    arena_release();
    return 0;
}
