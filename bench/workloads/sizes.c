#include "workloads/sizes.h"

#include <math.h>

const char *const size_shape_names[] = {"uniform", "log-uniform", "inverse-square", NULL};

static uint32_t table_length(const workload_sizes *sizes)
{
    return sizes->choices || sizes->largest > 64 * sizes->smallest ? SIZE_TABLE_LARGEST : 1024;
}

static uint32_t list_quantile(const workload_sizes *sizes, double share)
{
    double total = 0;
    for (size_t i = 0; i < sizes->choices; i++)
        total += sizes->choice[i].weight;
    double left = share * total;
    size_t index = 0;
    for (; index + 1 < sizes->choices && left >= sizes->choice[index].weight; index++)
        left -= sizes->choice[index].weight;
    return sizes->choice[index].size;
}

static uint32_t quantile(const workload_sizes *sizes, size_shape shape, uint32_t index)
{
    double share = (index + 0.5) / table_length(sizes);
    if (sizes->choices)
        return list_quantile(sizes, share);
    double low = (double)sizes->smallest;
    double high = (double)sizes->largest + 1;
    double size = shape == SHAPE_UNIFORM       ? low + share * (high - low)
                  : shape == SHAPE_LOG_UNIFORM ? low * pow(high / low, share)
                                               : 1 / (1 / low - share * (1 / low - 1 / high));
    return (uint32_t)fmin(fmax(size, low), high - 1);
}

void size_table_fill(size_table *table, const workload_sizes *sizes, size_shape shape)
{
    table->mask = table_length(sizes) - 1;
    for (uint32_t i = 0; i <= table->mask; i++)
        table->sizes[i] = quantile(sizes, shape, i);
}

double size_mean(const workload_sizes *sizes, size_shape shape)
{
    double sum = 0;
    for (uint32_t i = 0; i < table_length(sizes); i++)
        sum += quantile(sizes, shape, i);
    return sum / table_length(sizes);
}
