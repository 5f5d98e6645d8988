/* Lai's confidence sequence for a mean whose variance is unknown. The evidence against a value is
 * the likelihood ratio of Student's t, averaged over a normal curve of effects. If the value is the
 * truth, that ratio is a martingale, so by Ville's inequality the chance that it ever reaches
 * 1 / error_rate is at most error_rate. The interval is the values against which it has not.
 *
 * That is exact for the plain mean of normal samples. A trimmed mean stands in with its own error
 * and degrees of freedom; tests/unit/stop_rule_test.c shows the error rates that result. */
#include "statistics/stop_rule.h"

#include <math.h>

/* Two such curves share the error rate, each given by its variance in units of one sample's. The
 * narrow one is sharpest from about 20 rounds on. The wide one decides a gross effect in a few
 * rounds. Its share is small, because a few trimmed samples can agree by luck. */
static const double NARROW_VARIANCE = 0.25;
static const double WIDE_VARIANCE = 64;
static const double WIDE_SHARE = 0.02;

/* With n samples, k = 1 + n * variance and x = t * t / (n - 1), the evidence is
 * ((1 + x) / (1 + x / k)) ^ (n / 2) / sqrt(k). This solves for the t at which it is enough. */
static double critical_t(double freedom, double variance, double error_rate)
{
    double samples = freedom + 1;
    double k = 1 + samples * variance;
    double needed = pow(sqrt(k) / error_rate, 2 / samples);
    return needed < k ? sqrt(freedom * (needed - 1) / (1 - needed / k)) : (double)INFINITY;
}

static double margin_of(measurement value, double error_rate)
{
    double t = fmin(critical_t(value.freedom, NARROW_VARIANCE, (1 - WIDE_SHARE) * error_rate),
                    critical_t(value.freedom, WIDE_VARIANCE, WIDE_SHARE * error_rate));
    return isfinite(t) && value.error >= 0 ? t * value.error : (double)INFINITY;
}

estimate stop_rule_interval(measurement value, double error_rate)
{
    double margin = margin_of(value, error_rate);
    return (estimate){value.centre, value.centre - margin, value.centre + margin, value.count};
}

bool stop_rule_is_precise(measurement value, double half_width, double error_rate)
{
    return margin_of(value, error_rate) <= half_width;
}

static double evidence(double t, double freedom, double variance)
{
    double samples = freedom + 1, k = 1 + samples * variance, x = fmin(t * t / freedom, 1e100);
    return pow((1 + x) / (1 + x / k), samples / 2) / sqrt(k);
}

double stop_rule_p_value(measurement value, double from)
{
    double t = (value.centre - from) / value.error;
    if (isnan(t))
        return INFINITY;
    return 1 / fmax((1 - WIDE_SHARE) * evidence(t, value.freedom, NARROW_VARIANCE),
                    WIDE_SHARE * evidence(t, value.freedom, WIDE_VARIANCE));
}
