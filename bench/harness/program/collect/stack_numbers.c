/* From a stack in one process's store to its number in the totals, and from there to its frames. */
#include "program/collect/watched_process.h"

#include <sys/mman.h>

bool process_records_map(stack_totals *all, process_records *records)
{
    if (records->source.store)
        return true;
    const segment_process *slot = session_read_slot(all->session, records->slot);
    const memsys_store *store = session_map_store(all->session, slot, PROT_READ);
    all->is_partial |= store == MAP_FAILED;
    if (store && store != MAP_FAILED)
        records->source = (memsys_snapshot_source){.store = store, .store_size = slot->store_size};
    return records->source.store;
}

void process_records_unmap(process_records *records)
{
    if (records->source.store)
        munmap((void *)records->source.store, records->source.store_size);
    records->source = (memsys_snapshot_source){0};
}

void process_records_close(process_records *records)
{
    process_records_unmap(records);
    memsys_list_free(&records->modules);
}

/* A file has one module here, at the address that it had in the first process. */
static memsys_call call_of(stack_totals *all, process_records *from, uint64_t stored_return)
{
    memsys_profile *profile = all->profile;
    const memsys_store *store = from->source.store;
    size_t number = memsys_return_module(stored_return);
    memsys_call call = {memsys_return_address(stored_return) - 1, MEMSYS_NO_MODULE};
    const memsys_stored_module *stored =
        number && number <= MEMSYS_MAX_MODULES
            ? memsys_snapshot_item(&from->source, store->modules[number - 1], sizeof *stored)
            : NULL;
    if (!stored)
        return call;
    __auto_type known = &from->modules;
    require_memory(number < known->count ||
                   memsys_list_append(known, NULL, number + 1 - known->count));
    if (!known->items[number]) {
        memsys_module module =
            memsys_snapshot_module(profile, &from->source, store->modules[number - 1]);
        const char *key[] = {module.path, module.build_id};
        known->items[number] =
            1 + memsys_dictionary_number(&all->module_keys, (const void *)key, sizeof key);
        require_memory(!all->module_keys.failed &&
                       (known->items[number] <= profile->modules.count ||
                        memsys_list_push(&profile->modules, &module)));
    }
    call.module = known->items[number] - 1;
    call.address += profile->modules.items[call.module].bias - stored->bias;
    return call;
}

uint32_t stack_totals_number(stack_totals *all, process_records *from, memsys_store_ref ref)
{
    const uint64_t *returns;
    size_t depth = memsys_snapshot_returns(&from->source, ref, &returns);
    memsys_call calls[MEMSYS_STACK_DEPTH];
    uint64_t key[MEMSYS_STACK_DEPTH];
    for (size_t i = 0; i < depth; i++) {
        calls[i] = call_of(all, from, returns[i]);
        key[i] = memsys_return_in(calls[i].address, (uint16_t)calls[i].module);
    }
    uint32_t number = memsys_dictionary_number(&all->stack_keys, key, depth * sizeof *key);
    require_memory(!all->stack_keys.failed);
    if (number == all->amounts.count) {
        memsys_stack stack = {.first_call = all->profile->calls.count, .call_count = depth};
        require_memory(memsys_list_append(&all->profile->calls, calls, depth) &&
                       memsys_list_push(&all->profile->stacks, &stack) &&
                       memsys_list_push(&all->amounts, NULL) &&
                       memsys_list_push(&all->ended, NULL) &&
                       memsys_list_push(&all->current_live, NULL));
    }
    return number;
}

void stack_totals_find_site(stack_totals *all, size_t stack)
{
    require_memory(memsys_resolver_find_site(&all->resolver, &all->profile->stacks.items[stack]));
}

const memsys_stack *stack_totals_stack(stack_totals *all, size_t stack)
{
    memsys_stack *found = &all->profile->stacks.items[stack];
    require_memory(memsys_resolver_find_frames(&all->resolver, found));
    session_hide_operator_new(all->profile, found);
    return found;
}
