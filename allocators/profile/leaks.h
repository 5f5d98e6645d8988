/* The report that explains a refused swap. */
#ifndef MEMSYS_PROFILE_LEAKS_H
#define MEMSYS_PROFILE_LEAKS_H

/* With tracking on, prints the live blocks to standard error. Not under the control lock. */
void memsys_leaks_explain_refusal(void);
/* The next refusal is explained, however recent the last. */
void memsys_leaks_expect_refusal(void);

#endif
