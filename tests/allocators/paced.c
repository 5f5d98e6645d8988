/* The allocator of paced.h at full speed. */
#define PACED_PERCENT 0
#include "paced.h"
