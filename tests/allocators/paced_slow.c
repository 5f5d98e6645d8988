/* The allocator of paced.h, a quarter slower. */
#define PACED_PERCENT 25
#include "paced.h"
