/* The allocators that a command was asked for, each proved to load in a worker process. */
#pragma once

#include "base/command.h"

enum { ALLOCATORS_MOST = 64 };

typedef struct allocator {
    const char *label;                 /* what rows carry */
    const char *source;                /* for memsys_backend_open: a name or an absolute path */
    const char *name, *version, *file; /* as the loaded library gives them */
    const char *digest;    /* of that file, which tells its builds apart; "" if unreadable */
    text_list tuning;      /* the user's VAR=VALUE for this label */
    const char *tuned_by;  /* those, and the allocator's variables that we inherit, for the rows */
    text_list environment; /* all that a process_request needs to load it, tuning included */
    bool can_align;
    bool tuning_is_in_doubt; /* some of it is unchecked, or is inherited and does nothing */
} allocator;

typedef struct allocator_list {
    allocator *items;
    size_t count;
    text_list missing; /* of the default ones, when none was asked for */
} allocator_list;

#define ALLOCATOR_OPTIONS(settings)                                                                \
    {"allocator",                                                                                  \
     "LIST",                                                                                       \
     OPTION_LIST,                                                                                  \
     offsetof(settings, allocators),                                                               \
     "Names, library paths or LABEL=NAME_OR_PATH (default: those installed of system, jemalloc, "  \
     "mimalloc and tcmalloc)",                                                                     \
     .suggest = allocators_known},                                                                 \
    {                                                                                              \
        "allocator-env", "LABEL:VAR=VALUE", OPTION_REPEATED, offsetof(settings, tuning),           \
            .help = "Tune one allocator through its environment; may be repeated"                  \
    }

#define VARIANT_OPTION(settings)                                                                   \
    {                                                                                              \
        "variant", "ALLOCATOR:VAR=VALUE", OPTION_REPEATED, offsetof(settings, variants),           \
            .help = "Add a tuned copy of an allocator; the shell's braces make a sweep"            \
    }

text_list allocators_known(void);
text_list allocators_labels(allocator_list list);
/* From --allocator and --allocator-env. It starts no process. */
bool allocators_parse(text_list asked, text_list tuning, allocator_list *list, problem *error);
/* Adds those of --variant. It starts no process. */
bool allocators_vary(text_list variants, allocator_list *list, problem *error);
/* Loads it in a worker, and fills in what it says of itself. *absent: it is not installed. */
bool allocators_load(allocator *which, bool *absent, problem *error);
/* Loads it, and refuses tuning of the user's that would do nothing. It warns of an inherited
 * setting that would do nothing, and of one that cannot be checked. */
bool allocators_probe(allocator *which, bool *absent, problem *error);
/* Whether a loaded allocator is known to obey one more VAR=VALUE. It says nothing. */
bool allocators_obeys(const allocator *which, const char *assignment);
/* The variables of our environment that tune the allocator of that name, as shell words. */
text_list allocators_inherited_tuning(const char *name);
/* What it prints as it is loaded, with these changes to its environment. */
const char *allocators_overhear(const allocator *which, text_list settings);
/* All the steps. It names the missing defaults on standard error, and gives up on any other fault.
 */
allocator_list allocators_choose_varied(text_list asked, text_list tuning, text_list variants);
/* The same, with no variants. */
allocator_list allocators_choose(text_list asked, text_list tuning);
/* The smallest alignment up to `largest` that its aligned call refuses, or 0. */
size_t allocators_refused_alignment(const allocator *which, size_t largest);
/* Untuned glibc, labelled "system". */
allocator allocators_reference(void);
/* What stands between the options of a variable that holds a list, or 0 for another variable. */
char allocators_separator(const char *assignment);
/* Adds VAR=VALUE to its tuning. A list grows at its end, after what is inherited or was set before,
 * since glibc obeys a later tunable and jemalloc a later option. */
void allocators_tune(allocator *which, const char *assignment);
