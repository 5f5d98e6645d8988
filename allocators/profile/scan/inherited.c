/* The blocks that a forked child has from its ancestors. They are not judged, but they can hold the
 * only pointers to the child's own, and then only on pages that were written after the fork. */
#include "profile/scan/target.h"

enum { PAGE = MEMSYS_TARGET_PAGE, MOST_ANCESTORS = 1 << 16, MOST_EXTENTS = 1 << 28 };

static void find_written(memsys_target *target, memsys_ranges *written)
{
    for (size_t i = 0; i < target->memory.count; i++) {
        for (uint64_t at = target->memory.items[i].start; at < target->memory.items[i].end;
             at += PAGE) {
            if (!memsys_target_is_unshared(target, at))
                continue;
            if (written->count && written->items[written->count - 1].end == at)
                written->items[written->count - 1].end += PAGE;
            else
                memsys_list_push(written, (&(memsys_range){at, at + PAGE}));
        }
    }
}

/* Without `written`, all of them. */
static void add_ancestor(memsys_target *target, const memsys_ancestor *ancestor,
                         const memsys_ranges *written)
{
    enum { ON_PAGE = PAGE / sizeof(memsys_extent) };
    memsys_range gap = {0}; /* between written pages; neighbours in the list often share it */
    for (uint64_t done = 0; done < ancestor->count && done < MOST_EXTENTS; done += ON_PAGE) {
        const memsys_extent *page = (const memsys_extent *)memsys_target_page(
            target, ancestor->extents + done * sizeof *page);
        for (size_t i = 0; page && i < ON_PAGE; i++) {
            memsys_node node = {.start = ~page[i].inverse, .end = ~page[i].inverse + page[i].size};
            if (!page[i].inverse || (node.start >= gap.start && node.end <= gap.end))
                continue;
            uint64_t next = written ? memsys_ranges_next(written, node.start).start : 0;
            if (next < node.end)
                memsys_list_push(&target->graph.nodes, &node);
            else
                gap = (memsys_range){node.start & -(uint64_t)PAGE, next};
        }
    }
}

void memsys_add_inherited(memsys_target *target, bool only_written)
{
    /* While a child of its own lives, a page that the process has written is shared again. Nobody
     * writes the page of its ancestor's entry a second time, so that one tells. */
    only_written &= memsys_target_is_unshared(target, target->guide.ancestor);
    memsys_ranges written = {0};
    if (only_written)
        find_written(target, &written);
    target->graph.nodes.failed |= written.failed;
    memsys_ancestor ancestor = {.earlier = target->guide.ancestor};
    for (size_t i = 0; ancestor.earlier; i++) {
        if (i == MOST_ANCESTORS ||
            !memsys_target_read(target, ancestor.earlier, &ancestor, sizeof ancestor)) {
            target->graph.nodes.failed = true;
            break;
        }
        add_ancestor(target, &ancestor, only_written ? &written : NULL);
    }
    memsys_list_free(&written);
}
