/* Lacks a function that every backend needs. */
#define BUMP_WITHOUT_REALLOC
#include "never_reuses.c" // NOLINT(bugprone-suspicious-include)
