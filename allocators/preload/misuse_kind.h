/* What the shim can find, and a report can list. */
#pragma once

typedef enum segment_misuse_kind {
    SEGMENT_DOUBLE_FREE,
    SEGMENT_INVALID_FREE,
    SEGMENT_MISMATCH,
    SEGMENT_OVERRUN,
    SEGMENT_WRITE_AFTER_FREE,
    SEGMENT_OTHER_MISUSE, /* that found the list full */
    SEGMENT_MISUSE_KINDS
} segment_misuse_kind;
