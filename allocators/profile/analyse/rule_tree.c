#include "profile/analyse/rule_tree.h"

#include "profile/analyse/wildcards.h"

#include <string.h>

enum { BUCKET_BITS = 16, ANCHOR_LENGTH = sizeof(uint32_t) };

void memsys_matches_add(memsys_matches *sum, const memsys_matches *more)
{
    for (size_t i = 0; i < MEMSYS_SUBJECTS; i++)
        if (more->rules[i] && (!sum->rules[i] || more->rules[i] < sum->rules[i]))
            sum->rules[i] = more->rules[i];
}

/* Returns the name's copy in the key, which has a terminator; or NULL. */
static const char *set_key(memsys_rule_tree *tree, uint32_t parent, memsys_step_kind kind,
                           const char *name, size_t length)
{
    const uint32_t head[] = {parent, kind};
    tree->key.count = 0;
    memsys_list_append(&tree->key, (const char *)head, sizeof head);
    memsys_list_append(&tree->key, name, length);
    memsys_list_push(&tree->key, NULL);
    return tree->key.failed ? NULL : tree->key.items + sizeof head;
}

static size_t bucket_of(uint32_t parent, const char *anchor)
{
    uint32_t characters;
    memcpy(&characters, anchor, sizeof characters);
    return ((uint64_t)parent << 32 | characters) * UINT64_C(0x9E3779B97F4A7C15) >>
           (64 - BUCKET_BITS);
}

static bool has_wildcards(memsys_step step)
{
    return step.kind == MEMSYS_STEP_ANYWHERE ||
           (step.kind == MEMSYS_STEP_PART ? memsys_part_next_wildcard(step.pattern.start, 0)
                                          : strpbrk(step.pattern.start, "*?"));
}

/* In the emptiest bucket that it has an anchor for, so that patterns which start alike spread out.
 */
static void add_to_bucket(memsys_rule_tree *tree, uint32_t number)
{
    memsys_rule_node *node = &tree->nodes.items[number], *parent = &tree->nodes.items[node->parent];
    memsys_rule_bucket *best = NULL;
    size_t plain = 0;
    for (const char *at = node->step.pattern.start; *at; at++) {
        plain = strchr("*?^$[]", *at) ? 0 : plain + 1;
        memsys_rule_bucket *bucket =
            plain < ANCHOR_LENGTH
                ? NULL
                : &tree->buckets.items[bucket_of(node->parent, at + 1 - ANCHOR_LENGTH)];
        if (bucket && (!best || bucket->count < best->count))
            best = bucket;
    }
    uint32_t *first = best ? &best->first : &parent->first_unanchored;
    node->next_in_bucket = *first;
    *first = number;
    if (best) {
        best->count++;
        parent->anchored_kinds |= (uint8_t)(1U << node->step.kind);
    }
}

static uint32_t add_child(memsys_rule_tree *tree, uint32_t parent, memsys_step step)
{
    if (step.kind == MEMSYS_STEP_ANY_FRAMES && tree->nodes.items[parent].step.kind == step.kind)
        return parent;
    size_t length = memsys_excerpt_length(step.pattern);
    set_key(tree, parent, step.kind, step.pattern.start, length);
    uint32_t number =
        1 + memsys_dictionary_number(&tree->children, tree->key.items, tree->key.count);
    if (memsys_rule_tree_has_failed(tree))
        return 0;
    if (number < tree->nodes.count)
        return number;
    /* Unlike the file's text, the dictionary's copy has a terminator. */
    const char *end = tree->children.keys.items[number - 1].bytes + tree->key.count - 1;
    step.pattern = (memsys_excerpt){end - length, end};
    if (!memsys_list_push(&tree->nodes, (&(memsys_rule_node){.step = step, .parent = parent})))
        return 0;
    tree->nodes.items[parent].child_kinds |= (uint8_t)(1U << step.kind);
    if (step.kind == MEMSYS_STEP_ANY_FRAMES)
        tree->nodes.items[parent].any_frames = number;
    else if (has_wildcards(step))
        add_to_bucket(tree, number);
    return number;
}

void memsys_rule_tree_build(memsys_rule_tree *tree, const memsys_rules *rules)
{
    *tree = (memsys_rule_tree){0};
    memsys_list_push(&tree->nodes, NULL);
    memsys_list_append(&tree->buckets, NULL, (size_t)1 << BUCKET_BITS);
    for (uint32_t i = 0; i < rules->rules.count && !memsys_rule_tree_has_failed(tree); i++) {
        const memsys_rule *rule = &rules->rules.items[i];
        uint32_t node = 0;
        for (size_t step = 0; step < rule->step_count; step++)
            node = add_child(tree, node, rules->steps.items[rule->first_step + step]);
        memsys_matches own;
        for (size_t subject = 0; subject < MEMSYS_SUBJECTS; subject++)
            own.rules[subject] = rule->subjects >> subject & 1 ? i + 1 : 0;
        memsys_matches_add(&tree->nodes.items[node].ending, &own);
    }
}

bool memsys_rule_tree_has_failed(const memsys_rule_tree *tree)
{
    return tree->nodes.failed || tree->children.failed || tree->buckets.failed ||
           tree->key.failed || tree->active.failed || tree->reached.failed;
}

void memsys_rule_tree_free(memsys_rule_tree *tree)
{
    memsys_list_free(&tree->nodes);
    memsys_dictionary_free(&tree->children);
    memsys_list_free(&tree->buckets);
    memsys_list_free(&tree->key);
    memsys_list_free(&tree->active);
    memsys_list_free(&tree->reached);
}

/* "..." can stand for no frames, so it is reached with its parent. */
static void reach(memsys_rule_tree *tree, uint32_t number)
{
    do {
        memsys_rule_node *node = &tree->nodes.items[number];
        if (node->round == tree->round)
            return;
        node->round = tree->round;
        memsys_list_push(&tree->reached, &number);
        memsys_matches_add(&tree->found, &node->ending);
        number = node->any_frames;
    } while (number);
}

void memsys_rule_tree_start(memsys_rule_tree *tree)
{
    tree->found = (memsys_matches){0};
    tree->active.count = tree->reached.count = 0;
    tree->round++;
    reach(tree, 0);
    memsys_rule_tree_advance(tree, false);
}

static bool step_matches(memsys_step step, const char *name)
{
    const char *pattern = step.pattern.start;
    return step.kind == MEMSYS_STEP_ANYWHERE
               ? memsys_pattern_matches(pattern, memsys_excerpt_length(step.pattern), name)
           : step.kind == MEMSYS_STEP_PART ? memsys_part_matches(pattern, name)
                                           : memsys_glob_matches(pattern, name);
}

static void try_each(memsys_rule_tree *tree, uint32_t first, uint32_t parent, memsys_step_kind kind,
                     const char *name)
{
    for (uint32_t number = first; number; number = tree->nodes.items[number].next_in_bucket) {
        const memsys_rule_node *node = &tree->nodes.items[number];
        if (node->parent == parent && node->step.kind == kind && step_matches(node->step, name))
            reach(tree, number);
    }
}

static void reach_by_key(memsys_rule_tree *tree)
{
    uint32_t same = memsys_dictionary_find(&tree->children, tree->key.items, tree->key.count);
    if (same != MEMSYS_ABSENT)
        reach(tree, same + 1);
}

void memsys_rule_tree_offer_whole(memsys_rule_tree *tree, const char *text)
{
    if (set_key(tree, 0, MEMSYS_STEP_ANYWHERE, text, strlen(text)))
        reach_by_key(tree);
}

void memsys_rule_tree_offer(memsys_rule_tree *tree, memsys_step_kind kind, const char *name,
                            size_t length)
{
    for (size_t i = 0; i < tree->active.count; i++) {
        uint32_t parent = tree->active.items[i];
        const memsys_rule_node *node = &tree->nodes.items[parent];
        const char *copy =
            node->child_kinds >> kind & 1 ? set_key(tree, parent, kind, name, length) : NULL;
        if (!copy)
            continue;
        reach_by_key(tree);
        try_each(tree, node->first_unanchored, parent, kind, copy);
        for (size_t at = 0; (node->anchored_kinds >> kind & 1) && at + ANCHOR_LENGTH <= length;
             at++)
            try_each(tree, tree->buckets.items[bucket_of(parent, copy + at)].first, parent, kind,
                     copy);
    }
}

bool memsys_rule_tree_advance(memsys_rule_tree *tree, bool was_optional)
{
    for (size_t i = 0; i < tree->active.count; i++) {
        uint32_t node = tree->active.items[i];
        if (was_optional || tree->nodes.items[node].step.kind == MEMSYS_STEP_ANY_FRAMES)
            reach(tree, node);
    }
    memsys_rule_nodes spare = tree->active;
    tree->active = tree->reached;
    tree->reached = spare;
    tree->reached.count = 0;
    tree->round++;
    return tree->active.count;
}
