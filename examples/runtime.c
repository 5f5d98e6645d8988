/* A small runtime on memsys: reference-counted arrays under a tag, a counter of its own, a scope
 * around a request, and a leak check around it all. It is valid C and C++.
 *
 *     cc runtime.c $(pkg-config --cflags --libs memsys)
 */
#include <memsys.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static memsys_tag array_tag;
static memsys_counter arrays_dropped;

static void require(memsys_status status)
{
    if (status == MEMSYS_OK)
        return;
    fprintf(stderr, "%s: %s\n", memsys_status_text(status), memsys_last_error());
    exit(1);
}

static void drop_array(void *data, size_t size, void *context)
{
    (void)data, (void)size, (void)context;
    memsys_sum_add(arrays_dropped, 1);
}

static memsys_ref *new_array(size_t length)
{
    memsys_ref_options options;
    memset(&options, 0, sizeof options);
    options.destructor = drop_array;
    options.tag = array_tag;
    options.flags = MEMSYS_REF_ZEROED;
    memsys_ref *array = memsys_ref_create(length * sizeof(double), &options);
    if (!array) {
        perror("memsys_ref_create");
        exit(1);
    }
    return array;
}

static void answer_request(void)
{
    memsys_ref *kept = NULL;
    for (size_t length = 1; length <= 10; length++) {
        memsys_ref *array = new_array(length);
        ((double *)memsys_ref_data(array))[0] = 1.0;
        if (length == 5)
            memsys_ref_acquire(kept = array);
        memsys_ref_release(array);
    }
    memsys_free(memsys_alloc(100), 100);

    memsys_tag_stats arrays;
    if (memsys_tag_read(array_tag, &arrays) == MEMSYS_OK)
        printf("arrays live: %" PRId64 "\n", arrays.live_blocks);
    memsys_ref_release(kept);
}

int main(void)
{
    require(memsys_tag_register("array", MEMSYS_ALWAYS, &array_tag));
    require(memsys_counter_register("arrays_dropped", MEMSYS_SUM, MEMSYS_ALWAYS, &arrays_dropped));

    memsys_leak_check check;
    memsys_leak_check_begin(&check);
    memsys_scope request;
    memsys_scope_begin(&request);
    answer_request();
    if (memsys_scope_end(&request) == MEMSYS_OK)
        printf("request: %" PRIu64 " objects, %" PRIu64 " allocations, %" PRIu64 " bytes\n",
               request.objects, request.allocs, request.bytes);
    require(memsys_leak_check_end(&check));

    int64_t dropped;
    require(memsys_counter_value("arrays_dropped", &dropped));
    printf("arrays dropped: %" PRId64 "\n", dropped);
    return 0;
}
