/* C++'s new and delete, only so that a block's record can say which family made it. The runtime's
 * own new still does the work, so new handlers and bad_alloc are as they are without the shim.
 *
 * A program that replaces any of them may pair them as it likes, and all are then passed on. Where
 * nothing is checked, the shim withdraws these names, and what is bound later goes round them. */
#include "preload/misuse.h"
#include "profile/analyse/names.h"

#include <link.h>

#define FORMS_OF_NEW(X, start, family)                                                             \
    X(start, family)                                                                               \
    X(start##RKSt9nothrow_t, family)                                                               \
    X(start##St11align_val_t, family) X(start##St11align_val_tRKSt9nothrow_t, family)
#define FORMS_OF_DELETE(X, start, family)                                                          \
    FORMS_OF_NEW(X, start, family) X(start##m, family) X(start##mSt11align_val_t, family)
#define NEWS(X) FORMS_OF_NEW(X, _Znwm, SHIM_BY_NEW) FORMS_OF_NEW(X, _Znam, SHIM_BY_NEW_ARRAY)
#define DELETES(X)                                                                                 \
    FORMS_OF_DELETE(X, _ZdlPv, SHIM_BY_NEW) FORMS_OF_DELETE(X, _ZdaPv, SHIM_BY_NEW_ARRAY)

#define INDEX(name, family) INDEX##name,
enum { NEWS(INDEX) DELETES(INDEX) OPERATORS };
#define NAME(name, family) #name,
static const char *const names[] = {NEWS(NAME) DELETES(NAME)};

/* No form has more than three arguments, and each is one word in a register. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

static memsys_symbol nexts[OPERATORS];

static __attribute__((noinline, cold)) memsys_symbol find_late(size_t index)
{
    shim_current_route();
    return nexts[index] ? nexts[index] : shim_next_function(names[index]);
}

#define NEXT(name) (MEMSYS_LIKELY(nexts[INDEX##name]) ? nexts[INDEX##name] : find_late(INDEX##name))

/* These are macros so that the operator's frame is the only one of ours in a block's stack. */
#define DEFINE_NEW(name, family)                                                                   \
    new_function name;                                                                             \
    SHIM_EXPORT void *name(size_t size, uintptr_t second, uintptr_t third)                         \
    {                                                                                              \
        new_function *next = (new_function *)NEXT(name);                                           \
        if (!shim_checks_families())                                                               \
            return next(size, second, third);                                                      \
        void *block = shim_note_family(next(size, second, third), family);                         \
        __asm__ volatile("");                                                                      \
        return block;                                                                              \
    }

/* The runtime's delete would only call free. */
#define DEFINE_DELETE(name, family)                                                                \
    delete_function name;                                                                          \
    SHIM_EXPORT void name(void *block, uintptr_t second, uintptr_t third)                          \
    {                                                                                              \
        if (shim_checks_families())                                                                \
            shim_delete(block, family);                                                            \
        else                                                                                       \
            ((delete_function *)NEXT(name))(block, second, third);                                 \
    }

NEWS(DEFINE_NEW)
DELETES(DEFINE_DELETE)

static bool is_replaced(const char *name)
{
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
        if (shim_function_in(module, name) && module != shim_own_module())
            return !memsys_module_is_runtime(module->l_name);
    return false;
}

bool shim_operators_prepare(bool are_wanted)
{
    for (size_t i = 0; i < OPERATORS; i++)
        nexts[i] = shim_next_function(names[i]);
    /* In a program without a C++ runtime, each plug-in must bind to the operators of its own. */
    are_wanted &= nexts[INDEX_Znwm] != NULL;
    for (size_t i = 0; i < OPERATORS && are_wanted; i++)
        are_wanted = !is_replaced(names[i]);
    if (!are_wanted)
        shim_withdraw(names, OPERATORS);
    return are_wanted;
}
