/* The allocator of paced.h, a quarter slower: its spinning overshoots by about two points. */
#define PACED_PERCENT 23
#include "paced.h"
