/* Finds the allocator that the program links, and leads its calls to their stand-ins. */
#include "preload/linked.h"

#include "backends/kind.h"
#include "base/dynamic.h"
#include "base/status.h"

#include <stdio.h>

static const linked_library *library;
static const struct link_map *module;
static const struct link_map *caller; /* whose references are being visited */

/* The module that the loader finds for the name, if it passes over `skipped`. */
static const struct link_map *definer_of(const char *name, const struct link_map *skipped)
{
    const struct link_map *each = _r_debug.r_map;
    while (each && (each == skipped || !shim_function_in(each, name)))
        each = each->l_next;
    return each;
}

/* The runtime's operators call malloc, so an allocator's are withdrawn wherever there are others.
 */
static bool replace_operators(const struct link_map *allocator)
{
    bool is_whole = true;
    for (const linked_call *call = linked_operators; call->name; call++) {
        const struct link_map *other = allocator->l_next;
        while (other && !shim_function_in(other, call->name))
            other = other->l_next;
        is_whole &= shim_redefine(allocator, call->name, other ? NULL : call->stand_in);
    }
    return is_whole;
}

const char *shim_linked_prepare(void)
{
    static const linked_library *const libraries[] = {&linked_jemalloc, &linked_mimalloc,
                                                      &linked_tcmalloc, NULL};
    const struct link_map *found = definer_of("malloc", shim_own_module());
    if (definer_of("malloc", NULL) != shim_own_module() || !found)
        return NULL;
    for (const struct link_map *each = _r_debug.r_map; each; each = each->l_next)
        if (memsys_kind_of_file(each->l_name) && !replace_operators(each))
            return NULL;
    for (const linked_library *const *each = libraries; *each; each++) {
        if ((*each)->kind == memsys_kind_of_file(found->l_name)) {
            library = *each;
            module = shim.linked_module = found;
        }
    }
    return module ? module->l_name : NULL;
}

static const linked_call *find_call(const char *name)
{
    const linked_call *const tables[] = {library->calls, linked_aliases, linked_operators};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++)
        for (const linked_call *call = tables[i]; call->name; call++)
            if (strcmp(call->name, name) == 0)
                return call;
    return NULL;
}

/* The library's calls of itself must stay with it, even those that have yet to be bound. */
static uintptr_t stand_in_for(const char *name)
{
    memsys_symbol real = *name ? shim_function_in(module, name) : NULL;
    const linked_call *call = real ? find_call(name) : NULL;
    if (!call)
        return 0;
    if (caller == module)
        return (uintptr_t)real;
    return definer_of(name, NULL) == module ? (uintptr_t)call->stand_in : 0;
}

/* For dlsym, and for the libraries that are loaded later. */
static bool redefine(const linked_call *calls)
{
    bool is_whole = true;
    for (; calls->name; calls++)
        is_whole &= shim_redefine(module, calls->name, calls->stand_in);
    return is_whole;
}

const memsys_backend *shim_linked_open(const memsys_backend *backend)
{
    static memsys_backend own;
    bool is_whole = backend->kind == library->kind;
    own = *backend;
    if (is_whole)
        library->meet(&own);
    for (caller = _r_debug.r_map; caller && is_whole; caller = caller->l_next)
        if (caller != shim_own_module())
            is_whole = memsys_dynamic_rebind(caller, stand_in_for);
    if (!is_whole || !redefine(library->calls) || !redefine(linked_aliases)) {
        memsys_fail(MEMSYS_UNSUPPORTED,
                    "the calls of its allocator %s cannot be led to the shim; mount /proc, and "
                    "allow mprotect",
                    module->l_name);
        return NULL;
    }
    segment_allocator *noted = &shim.process->own_allocator;
    snprintf(noted->name, sizeof noted->name, "%s", own.kind->name);
    snprintf(noted->version, sizeof noted->version, "%.47s", own.version);
    return &own;
}

static uintptr_t note_if_unseen(const char *name)
{
    const struct link_map *definer =
        memsys_call_handles_blocks(name) ? definer_of(name, shim_own_module()) : NULL;
    if (definer && memsys_kind_of_file(definer->l_name) &&
        (definer != module || !(find_call(name) || shim_function_in(shim_own_module(), name))))
        snprintf(shim.process->own_allocator.unseen_call,
                 sizeof shim.process->own_allocator.unseen_call, "%s", name);
    return 0;
}

/* Such a call is newer than the stand-ins, or is of a library that does not serve malloc. */
void shim_linked_find_unseen(void)
{
    const struct link_map *each = _r_debug.r_map;
    while (each && !memsys_kind_of_file(each->l_name))
        each = each->l_next;
    for (caller = each ? _r_debug.r_map : NULL; caller; caller = caller->l_next)
        if (caller != shim_own_module() && !memsys_kind_of_file(caller->l_name))
            memsys_dynamic_rebind(caller, note_if_unseen);
}
