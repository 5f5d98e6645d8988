/* Builds a binary tree, walks it, replaces nodes at random, walks it again and drops it. The walks
 * make no calls: they are as fast as the allocator kept neighbouring nodes close. */
#include "workloads/work.h"

enum { DEPTH, SIZE, WALKS };
enum { NODES = 1 << 17, DEEPEST = 28 };

typedef struct node {
    struct node *child[2];
    uint64_t value;
} node;

static const char *plan(const workload_config *config, workload_plan *needs)
{
    needs->live_bytes = (double)config->threads *
                        (double)(config->values[SIZE].number << config->values[DEPTH].number);
    needs->thread_bytes = sizeof(node *);
    /* warm_caches brings back the nodes, which leaves the allocator's own records. */
    needs->working_set_bytes = (size_t)needs->live_bytes / config->threads / 8;
    needs->peak_is_known = true;
    return NULL;
}

WORK_INLINE node *new_node(work on, size_t size)
{
    return work_alloc_as(on, (work_request){.size = size, .own_bytes = sizeof(node)});
}

/* Parents first, the order of the walks. The values are 1 to *count. */
WORK_INLINE node *build(work on, size_t size, size_t depth, uint64_t *count)
{
    node *root = NULL;
    struct {
        node **link;
        size_t below;
    } pending[DEEPEST + 1] = {{&root, depth - 1}};
    for (size_t top = 1; top > 0;) {
        top--;
        node *fresh = *pending[top].link = new_node(on, size);
        if (!fresh)
            continue;
        *fresh = (node){.value = ++*count};
        for (size_t side = 2, below = pending[top].below; below > 0 && side > 0; top++) {
            pending[top].link = &fresh->child[--side];
            pending[top].below = below - 1;
        }
    }
    return root;
}

/* Returns the sum of the values. With a size, it frees the nodes on its way. */
WORK_INLINE uint64_t walk(work on, node *root, size_t size_to_free)
{
    node *pending[DEEPEST + 1] = {root};
    uint64_t sum = 0;
    for (size_t top = root ? 1 : 0; top > 0 && top < DEEPEST + 1;) {
        node *at = pending[--top];
        sum += at->value;
        if (at->child[1])
            pending[top++] = at->child[1];
        if (at->child[0])
            pending[top++] = at->child[0];
        if (size_to_free)
            work_free_as(on, at, size_to_free, sizeof(node));
    }
    return sum;
}

/* Half of all nodes are leaves, a quarter are one level up, and so on; so are those chosen. */
WORK_INLINE void replace_node(work on, node **link, size_t size, size_t depth, uint64_t draw)
{
    size_t height = (size_t)__builtin_ctzll(draw | UINT64_C(1) << (depth - 1));
    for (size_t level = 1; level < depth - height && *link; level++)
        link = &(*link)->child[draw >> (64 - level) & 1];
    node *old = *link;
    node *fresh = old ? new_node(on, size) : NULL;
    if (!fresh)
        return;
    *fresh = *old;
    *link = fresh;
    work_free_as(on, old, size, sizeof(node));
}

static void warm_caches(workload_thread *thread)
{
    volatile uint64_t sum = walk((work){thread, ACCESS_DIRECT}, *(node **)thread->own, 0);
    (void)sum;
}

/* A step ends with the next tree built, so that between two slices there is one to walk. */
WORK_INLINE void tree(work on)
{
    size_t depth = (size_t)work_number(on, DEPTH);
    size_t size = (size_t)work_number(on, SIZE);
    int64_t walks = work_number(on, WALKS);
    uint64_t nodes = (UINT64_C(1) << depth) - 1;
    uint64_t random = on.thread->random;
    uint64_t trees = work_steps(on, NODES / (double)(nodes + 1));
    bool intact = true;
    uint64_t count = 0;
    node **root = on.thread->own;
    *root = build(on, size, depth, &count);

    WORK_SLICES(on, slice, trees) {
        for (uint64_t turn = slice.from; turn < slice.to; turn++) {
            for (int64_t i = 0; i <= walks; i++) {
                for (uint64_t left = i == (walks + 1) / 2 ? nodes / 4 : 0; left > 0; left--)
                    replace_node(on, root, size, depth, work_random(&random));
                intact &= walk(on, *root, i == walks ? size : 0) == count * (count + 1) / 2;
            }
            count = 0;
            *root = build(on, size, depth, &count);
        }
    }

    on.thread->ops = trees * 2 * (nodes + nodes / 4);
    if (walk(on, *root, size) != count * (count + 1) / 2 || !intact)
        work_report_damage(on, "the values in a tree's nodes had changed");
}
WORK_INSTANTIATE(tree)

const workload tree_workload = {
    .name = "tree",
    .version = 2,
    .summary = "Build, walk, rewire and drop binary trees",
    .parameters =
        {
            [DEPTH] = {"depth", PARAMETER_COUNT, "14", 2, DEEPEST - 1, "Levels in a tree", NULL},
            [SIZE] = {"size", PARAMETER_BYTES, "48", sizeof(node), MIB, "Of a node", NULL},
            [WALKS] = {"walks", PARAMETER_COUNT, "4", 0, 1000,
                       "Of each tree: half before it is rewired, half after", NULL},
        },
    .steady = true,
    .plan = plan,
    .warm_caches = warm_caches,
    .body = WORK_INSTANCES(tree),
};
