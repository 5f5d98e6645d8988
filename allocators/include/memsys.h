/* memsys: a counted memory system over swappable allocators.
 *
 * Every function may be called from any thread, and none from a signal handler. Define
 * MEMSYS_STATIC before this header, and link libmemsys.a, to inline the most frequent calls.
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
#include "memsys/inline_ref.h"
#define memsys_alloc(size) memsys_inline_alloc(size)
#define memsys_free(block, size) memsys_inline_free(block, size)
#define memsys_ref_create(...) memsys_inline_ref_create(__VA_ARGS__)
#define memsys_ref_acquire(...) memsys_inline_ref_acquire(__VA_ARGS__)
#define memsys_ref_release(...) memsys_inline_ref_release(__VA_ARGS__)
#define memsys_ref_data(...) memsys_inline_ref_data(__VA_ARGS__)
#endif

#endif
