/* memsys: a counted memory system over swappable allocators.
 *
 * Every function may be called from any thread, and none from a signal handler. Define
 * MEMSYS_STATIC before this header, and link libmemsys.a, to inline memsys_alloc and memsys_free.
 */
#ifndef MEMSYS_H
#define MEMSYS_H

#include "memsys/blocks.h"
#include "memsys/checks.h"
#include "memsys/core.h"
#include "memsys/measure.h"
#include "memsys/named.h"
#include "memsys/profile.h"

#ifdef MEMSYS_STATIC
#include "memsys/inline.h"
#define memsys_alloc(size) memsys_inline_alloc(size)
#define memsys_free(block, size) memsys_inline_free(block, size)
#endif

#endif
