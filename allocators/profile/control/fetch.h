/* The report that explains a refused swap. */
#ifndef MEMSYS_PROFILE_FETCH_H
#define MEMSYS_PROFILE_FETCH_H

/* The next refusal is explained, however recent the last. */
void memsys_leaks_expect_refusal(void);

#endif
