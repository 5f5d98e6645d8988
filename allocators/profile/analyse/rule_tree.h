/* Rules as a tree of their steps, so that the cost of a stack does not grow with their number.
 *
 * A step without wildcards is looked up. One with wildcards is hashed by a few characters that it
 * needs, its anchor, and is tried only on names that have them. */
#pragma once

#include "profile/analyse/rules.h"

/* For each subject, 1 + the index of the first rule that matches; or 0. */
typedef struct memsys_matches {
    uint32_t rules[MEMSYS_SUBJECTS];
} memsys_matches;

typedef struct memsys_rule_node {
    memsys_matches ending; /* the rules whose last step this is */
    memsys_step step;
    uint32_t parent, next_in_bucket;
    uint32_t any_frames;       /* its child of that kind, or 0 */
    uint32_t first_unanchored; /* of its children with wildcards that are too short for an anchor */
    uint8_t child_kinds, anchored_kinds; /* a bit for each */
    uint64_t round;                      /* in which it was last reached */
} memsys_rule_node;

typedef struct memsys_rule_bucket {
    uint32_t first, count;
} memsys_rule_bucket;

typedef MEMSYS_LIST(uint32_t) memsys_rule_nodes;

typedef struct memsys_rule_tree {
    MEMSYS_LIST(memsys_rule_node) nodes; /* the root is the first */
    memsys_dictionary children;          /* numbers the others, by parent and step */
    MEMSYS_LIST(memsys_rule_bucket) buckets;
    memsys_bytes key;
    /* Of the walk at hand. */
    memsys_rule_nodes active, reached;
    uint64_t round;
    memsys_matches found;
} memsys_rule_tree;

void memsys_rule_tree_build(memsys_rule_tree *tree, const memsys_rules *rules);
/* Whether memory ran out, in building or in walking. */
bool memsys_rule_tree_has_failed(const memsys_rule_tree *tree);
void memsys_rule_tree_free(memsys_rule_tree *tree);

/* A walk starts at the root. It offers the names of a frame, and then advances to the next frame.
 * `found` has the rules that have ended since its start. */
void memsys_rule_tree_start(memsys_rule_tree *tree);
void memsys_rule_tree_offer(memsys_rule_tree *tree, memsys_step_kind kind, const char *name,
                            size_t length);
/* Only for a pattern of LeakSanitizer's that is this very text. */
void memsys_rule_tree_offer_whole(memsys_rule_tree *tree, const char *text);
/* Rules may pass over an optional frame. Returns whether any can still match. */
bool memsys_rule_tree_advance(memsys_rule_tree *tree, bool was_optional);

void memsys_matches_add(memsys_matches *sum, const memsys_matches *more);
