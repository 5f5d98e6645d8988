/* Reads the call frame information in a module's .eh_frame: for one instruction, where the caller's
 * stack pointer, frame pointer and return address are. It takes no lock, makes no call outside this
 * file, and keeps its state in the caller's memory, so it needs little stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum memsys_base {
    MEMSYS_BASE_SAME, /* the register is untouched */
    MEMSYS_BASE_NONE, /* there is no such value, as for the outermost frame's return address */
    MEMSYS_BASE_LOST, /* it depends on a register that is not followed */
    MEMSYS_BASE_SP,
    MEMSYS_BASE_FP,
    MEMSYS_BASE_CFA
} memsys_base;

typedef struct memsys_place {
    int32_t offset;
    uint8_t base;
    bool is_loaded; /* the value is what lies there, and not the address itself */
} memsys_place;

typedef struct memsys_frame_rule {
    memsys_place cfa; /* the caller's stack pointer */
    memsys_place fp, return_address;
} memsys_frame_rule;

enum { MEMSYS_CFI_REMEMBERED = 8 };

typedef struct memsys_cfi {
    memsys_frame_rule rule;
    uint64_t function; /* its start */
    bool is_signal;    /* the caller was interrupted, and made no call */
    /* From the CFA to the first and the last register that the function has saved. */
    int32_t saved_low, saved_high;

    const uint8_t *at;
    uint64_t location, code_unit, return_register;
    int64_t data_unit;
    uint8_t encoding;
    bool has_extras;
    unsigned remembered_count;
    memsys_frame_rule initial, remembered[MEMSYS_CFI_REMEMBERED];
} memsys_cfi;

/* Sets `rule` and `is_signal` from the module's PT_GNU_EH_FRAME. False if it does not cover `pc`.
 */
bool memsys_cfi_find(memsys_cfi *state, const void *table, uint64_t pc);
