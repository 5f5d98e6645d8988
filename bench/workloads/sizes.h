/* Size distributions as tables, so that a draw in a timed loop is one load. */
#ifndef MEMSYS_SIZES_H
#define MEMSYS_SIZES_H

#include "workload.h"

typedef enum size_shape { SHAPE_UNIFORM, SHAPE_LOG_UNIFORM, SHAPE_INVERSE_SQUARE } size_shape;
extern WORK_API const char *const size_shape_names[];

/* Evenly spaced quantiles: 1,024 of them, which spares the cache, or 16,384 for a weighted list or
 * a range wider than 64 to 1, whose rare sizes matter. */
enum { SIZE_TABLE_LARGEST = 16384 };
typedef struct size_table {
    uint32_t mask;
    uint32_t sizes[SIZE_TABLE_LARGEST];
} size_table;

/* A weighted list has its own shape. */
WORK_API void size_table_fill(size_table *table, const workload_sizes *sizes, size_shape shape);
WORK_API double size_mean(const workload_sizes *sizes, size_shape shape);

/* From the low half of a random number. */
static inline size_t size_draw(const size_table *table, uint64_t random)
{
    return table->sizes[random & table->mask];
}

#endif
