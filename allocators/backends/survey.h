/* Keeps the ground of base/ground.h up to date with all that an allocator's library maps. */
#ifndef MEMSYS_SURVEY_H
#define MEMSYS_SURVEY_H

/* dlopen. If the ground follows backends, and this call is the one that loads the library, then its
 * data, what its constructors map and what it maps later become ground. */
void *memsys_survey_load(const char *file, int flags);

#endif
