/* memsys: a counted memory system over swappable allocators.
 *
 * Every function may be called from any thread, and none from a signal handler.
 *
 * An optimised build inlines memsys_alloc and memsys_free, unless MEMSYS_NO_INLINE is defined.
 * Define MEMSYS_STATIC, and link libmemsys.a, to inline the reference counts too.
 */
#ifndef MEMSYS_H
#define MEMSYS_H

#include "memsys/blocks.h"
#include "memsys/checks.h"
#include "memsys/core.h"
#include "memsys/guest.h"
#include "memsys/measure.h"
#include "memsys/named.h"
#include "memsys/profile.h"

#if (defined(MEMSYS_STATIC) || defined(__OPTIMIZE__)) && !defined(MEMSYS_NO_INLINE)
#include "memsys/inline.h"
#define memsys_alloc(...) memsys_inline_alloc(__VA_ARGS__)
#define memsys_free(...) memsys_inline_free(__VA_ARGS__)
#endif

#if defined(MEMSYS_STATIC) && !defined(MEMSYS_NO_INLINE)
#include "memsys/inline_ref.h"
#define memsys_ref_create(...) memsys_inline_ref_create(__VA_ARGS__)
#define memsys_ref_acquire(...) memsys_inline_ref_acquire(__VA_ARGS__)
#define memsys_ref_release(...) memsys_inline_ref_release(__VA_ARGS__)
#define memsys_ref_data(...) memsys_inline_ref_data(__VA_ARGS__)
#endif

#endif
