/* The formats are those of the DWARF standard and, for .eh_frame, the Linux Standard Base. The
 * tables are trusted as the C++ runtime trusts them: they are part of the running code. */
#include "profile/capture/cfi.h"

#include <stddef.h>

#ifdef __aarch64__
enum { REGISTER_FP = 29, REGISTER_SP = 31 };
#else
enum { REGISTER_FP = 6, REGISTER_SP = 7 };
#endif

enum { FORM_POINTER, FORM_ULEB, FORM_U16, FORM_U32, FORM_U64, FORM_SIGNED = 8, FORM_MASK = 15 };
enum { FROM_HERE = 0x10, FROM_TABLE = 0x30, FROM_MASK = 0x70 };
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70, OP_BREG31 = 0x8f };

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE,
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0
};

static const memsys_place lost = {.base = MEMSYS_BASE_LOST};

/* Little-endian, like both machines. */
static uint64_t read_fixed(memsys_cfi *state, unsigned size, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)*state->at++ << 8 * i;
    return is_signed && size < 8 && value >> (8 * size - 1) ? value | UINT64_MAX << 8 * size
                                                            : value;
}

static uint64_t read_leb(memsys_cfi *state, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *state->at++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

static inline uint64_t read_encoded(memsys_cfi *state, unsigned encoding)
{
    uint64_t origin = (encoding & FROM_MASK) == FROM_HERE ? (uintptr_t)state->at : 0;
    unsigned form = encoding & (FORM_SIGNED - 1);
    if (form == FORM_ULEB)
        return origin + read_leb(state, encoding & FORM_SIGNED);
    return origin + read_fixed(state,
                               form == FORM_U16   ? 2
                               : form == FORM_U32 ? 4
                                                  : 8,
                               encoding & FORM_SIGNED);
}

static inline int32_t read_scaled(memsys_cfi *state, bool is_signed)
{
    return (int32_t)(read_leb(state, is_signed) * (uint64_t)state->data_unit);
}

static inline uint8_t base_of(uint64_t number)
{
    return number == REGISTER_SP   ? MEMSYS_BASE_SP
           : number == REGISTER_FP ? MEMSYS_BASE_FP
                                   : MEMSYS_BASE_LOST;
}

/* Realigned stacks and signal frames need a register plus an offset, perhaps with a load. */
static inline memsys_place read_expression(memsys_cfi *state, bool is_address)
{
    uint64_t size = read_leb(state, false);
    const uint8_t *end = state->at + size;
    memsys_place place = lost;
    if (size && *state->at >= OP_BREG0 && *state->at <= OP_BREG31) {
        place.base = base_of(*state->at++ - (unsigned)OP_BREG0);
        place.offset = (int32_t)read_leb(state, true);
        place.is_loaded = is_address || (state->at < end && *state->at == OP_DEREF);
        if (state->at + (place.is_loaded && !is_address) != end)
            place = lost;
    }
    state->at = end;
    return place;
}

/* The instructions that say where one register was saved. */
static inline void place_register(memsys_cfi *state, unsigned code, uint64_t number)
{
    memsys_place place = {.base = MEMSYS_BASE_CFA, .is_loaded = true};
    switch (code) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        place.offset = read_scaled(state, code == CFA_OFFSET_EXTENDED_SF);
        state->saved_low = place.offset < state->saved_low ? place.offset : state->saved_low;
        state->saved_high = place.offset > state->saved_high ? place.offset : state->saved_high;
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        place.offset = read_scaled(state, code == CFA_VAL_OFFSET_SF);
        place.is_loaded = false;
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        place = read_expression(state, code == CFA_EXPRESSION);
        break;
    case CFA_RESTORE_EXTENDED:
        place = number == REGISTER_FP ? state->initial.fp : state->initial.return_address;
        break;
    case CFA_REGISTER:
        place = (memsys_place){.base = base_of(read_leb(state, false))};
        break;
    default:
        place = (memsys_place){.base = code == CFA_UNDEFINED ? MEMSYS_BASE_NONE : MEMSYS_BASE_SAME};
    }
    if (number == REGISTER_FP)
        state->rule.fp = place;
    else if (number == state->return_register)
        state->rule.return_address = place;
}

/* False for an instruction that cannot be followed. */
static inline bool run_instruction(memsys_cfi *state)
{
    unsigned code = *state->at++;
    unsigned operand = code & 0x3f;
    memsys_place *cfa = &state->rule.cfa;
    switch (code & CFA_RESTORE ? code & CFA_RESTORE : code) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        return true;
    case CFA_GNU_ARGS_SIZE:
        read_leb(state, false);
        return true;
    case CFA_SET_LOC:
        state->location = read_encoded(state, state->encoding);
        return true;
    case CFA_ADVANCE_LOC:
        state->location += operand * state->code_unit;
        return true;
    case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
        state->location +=
            read_fixed(state, 1U << (code - CFA_ADVANCE_LOC1), false) * state->code_unit;
        return true;
    case CFA_REMEMBER_STATE:
        if (state->remembered_count == MEMSYS_CFI_REMEMBERED)
            return false;
        state->remembered[state->remembered_count++] = state->rule;
        return true;
    case CFA_RESTORE_STATE:
        if (state->remembered_count == 0)
            return false;
        state->rule = state->remembered[--state->remembered_count];
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
        cfa->base = base_of(read_leb(state, false));
        cfa->is_loaded = false;
        if (code != CFA_DEF_CFA_REGISTER)
            cfa->offset =
                code == CFA_DEF_CFA ? (int32_t)read_leb(state, false) : read_scaled(state, true);
        return true;
    case CFA_DEF_CFA_OFFSET:
        cfa->offset = (int32_t)read_leb(state, false);
        return true;
    case CFA_DEF_CFA_OFFSET_SF:
        cfa->offset = read_scaled(state, true);
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        *cfa = read_expression(state, false);
        return true;
    case CFA_OFFSET:
        code = CFA_OFFSET_EXTENDED;
        break;
    case CFA_RESTORE:
        code = CFA_RESTORE_EXTENDED;
        break;
    case CFA_OFFSET_EXTENDED ... CFA_REGISTER:
    case CFA_EXPRESSION ... CFA_OFFSET_EXTENDED_SF:
    case CFA_VAL_OFFSET ... CFA_VAL_EXPRESSION:
        operand = (unsigned)read_leb(state, false);
        break;
    default:
        return false;
    }
    place_register(state, code, operand);
    return true;
}

static bool run(memsys_cfi *state, const uint8_t *end, uint64_t pc)
{
    while (state->at < end && state->location <= pc)
        if (!run_instruction(state))
            return false;
    return true;
}

/* The table is sorted pairs of offsets: a function's start, and its entry. */
static const uint8_t *find_entry(memsys_cfi *state, const uint8_t *table, uint64_t pc)
{
    if (!table || table[0] != 1 || table[3] != (FROM_TABLE | FORM_SIGNED | FORM_U32))
        return NULL;
    state->at = table + 4;
    read_encoded(state, table[1]);
    size_t count = read_encoded(state, table[2]);
    const int32_t(*pairs)[2] = (const int32_t(*)[2])state->at;
    if (!count)
        return NULL;
    while (count > 1) {
        size_t half = count / 2;
        pairs += pairs[half][0] <= (int64_t)(pc - (uintptr_t)table) ? half : 0;
        count -= half;
    }
    return table + pairs[0][1];
}

/* Returns the end of the entry that starts at the cursor. */
static const uint8_t *read_length(memsys_cfi *state)
{
    uint64_t length = read_fixed(state, 4, false);
    return state->at + length;
}

/* The part that many functions share. Leaves the cursor at its instructions. */
static bool read_common(memsys_cfi *state)
{
    state->at += 4;
    unsigned version = *state->at++;
    const uint8_t *letter = state->at;
    while (*state->at++)
        continue;
    state->code_unit = read_leb(state, false);
    state->data_unit = (int64_t)read_leb(state, true);
    state->return_register = version == 1 ? *state->at++ : read_leb(state, false);
    state->encoding = FORM_POINTER;
    state->is_signal = false;
    if (!(state->has_extras = *letter == 'z'))
        return !*letter;
    uint64_t size = read_leb(state, false);
    const uint8_t *end = state->at + size;
    while (*++letter) {
        if (*letter == 'R')
            state->encoding = *state->at++;
        else if (*letter == 'L')
            state->at++;
        else if (*letter == 'P')
            read_encoded(state, *state->at++);
        state->is_signal |= *letter == 'S';
    }
    state->at = end;
    return true;
}

bool memsys_cfi_find(memsys_cfi *state, const void *table, uint64_t pc)
{
    const uint8_t *entry = state->at = find_entry(state, table, pc);
    if (!entry)
        return false;
    const uint8_t *end = read_length(state);
    state->at = entry + 4 - read_fixed(state, 4, false);
    const uint8_t *common_end = read_length(state);
    state->rule = (memsys_frame_rule){.cfa = lost};
    state->location = state->remembered_count = 0;
    state->saved_low = 0;
    state->saved_high = INT32_MIN / 2;
    if (!read_common(state) || !run(state, common_end, UINT64_MAX))
        return false;
    state->initial = state->rule;

    state->at = entry + 8;
    state->function = state->location = read_encoded(state, state->encoding);
    if (pc - state->location >= read_encoded(state, state->encoding & FORM_MASK))
        return false;
    uint64_t extras = state->has_extras ? read_leb(state, false) : 0;
    state->at += extras;
    return run(state, end, pc);
}
