#include "statistics/resident.h"

#include <stddef.h>

#define NAME(id, name, meaning) name,
#define MEANING(id, name, meaning) meaning,

const char *const resident_part_names[] = {RESIDENT_PART_LIST(NAME) NULL};
const char *const resident_part_meanings[] = {RESIDENT_PART_LIST(MEANING)};
