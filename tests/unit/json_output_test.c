/* Text and JSON that are made while memory runs out are whole, or are refused. */
#include "base/output.h"
#include "base/system_file.h"
#include "base/text_stream.h"
#include "support/unit.h"

#include <stdint.h>
#include <sys/resource.h>

static bool prints(json_t *value)
{
    memsys_bytes text = {0};
    FILE *stream = text_stream_open(&text);
    bool is_whole = output_print_json(stream, value);
    assert_true(text_stream_close(stream));
    assert_string_equal(text.items, is_whole ? "[]\n" : "");
    memsys_list_free(&text);
    return is_whole;
}

/* The limit is on the address space that the process has now, and so much more. */
static struct rlimit leave_room(rlim_t bytes)
{
    struct rlimit earlier;
    getrlimit(RLIMIT_AS, &earlier);
    rlim_t used = (rlim_t)system_file_number("/proc/self/status", "VmSize:") * 1024;
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){used + bytes, earlier.rlim_max}), 0);
    return earlier;
}

TEST(a_document_that_lost_a_part_is_not_written)
{
    output_begin_json();
    json_t *document = json_array();
    /* Jansson asks for the copy before it reads the text, and no malloc has this much. */
    json_array_append_new(document, json_stringn_nocheck("", SIZE_MAX / 4));
    assert_false(prints(document));
    assert_false(prints(json_array()));
    output_begin_json();
    assert_true(prints(json_array()));
}

TEST(a_text_that_did_not_fit_is_not_whole)
{
    memsys_bytes text = {0};
    FILE *stream = text_stream_open(&text);
    fputs("its buffer is made now", stream);
    struct rlimit earlier = leave_room(4 << 20);
    for (int i = 0; i < 1 << 20; i++)
        fputs("sixteen letters.", stream);
    setrlimit(RLIMIT_AS, &earlier);
    assert_false(text_stream_close(stream));
    memsys_list_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_that_lost_a_part_is_not_written),
        cmocka_unit_test(a_text_that_did_not_fit_is_not_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
