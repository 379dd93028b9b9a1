"""Features of the order of samples: crossings, turning points, differences and correlations."""

from edgehar.features.basic import log_spread, total
from edgehar.features.catalogue import feature
from edgehar.ir.expr import Expr, routine
from edgehar.ir.fixed import LOG_ONE, log2, log2_constant, signed_ratio
from edgehar.ir.window import Signal, Span

CORRELATION_BITS = 12
USUAL_LAGS = (1, 2, 4, 8, 16)


@feature("count; zero is on the positive side", shortest=2)
def zero_crossings(span: Span, x: Signal) -> Expr:
    return span.sum((x.now < 0) ^ (x.ago(1) < 0), f"{x.name}_zero_crossings")


@feature("count; the mean itself is on the lower side", shortest=2)
def mean_crossings(span: Span, x: Signal) -> Expr:
    level = (total(span, x) // span.count).named(f"{x.name}_level")
    return span.sum((x.now > level) ^ (x.ago(1) > level), f"{x.name}_mean_crossings")


@feature("count of samples above the one before", shortest=2)
def rising(span: Span, x: Signal) -> Expr:
    return span.sum(x.now > x.ago(1), f"{x.name}_rises")


@feature("count of samples above both neighbours", shortest=3)
def peaks(span: Span, x: Signal) -> Expr:
    return span.sum((x.ago(1) > x.ago(2)) & (x.ago(1) > x.now), f"{x.name}_peaks")


@feature("count of samples below both neighbours", shortest=3)
def troughs(span: Span, x: Signal) -> Expr:
    return span.sum((x.ago(1) < x.ago(2)) & (x.ago(1) < x.now), f"{x.name}_troughs")


@feature("512 log2 of the sum of |x[t] - x[t-lag]| in counts; 0 for a constant", lags=USUAL_LAGS)
def lag_diff(span: Span, x: Signal, lag: int) -> Expr:
    return log2(span.sum(abs(x.now - x.ago(lag)), f"{x.name}_travel{lag}"))


@feature("512 log2(mean |x[t] - x[t-lag]| / deviation)", lags=USUAL_LAGS)
def roughness(span: Span, x: Signal, lag: int) -> Expr:
    per_pair = log2_constant(span.count / (span.count - lag))
    return lag_diff(span, x, lag) - (log_spread(span, x) >> 1) + per_pair


@feature("count of samples where just one of a and b is above its value `lag` before", signals=2, lags=(4,))
def opposed(span: Span, a: Signal, b: Signal, lag: int) -> Expr:
    """Tells what a correlation does, for a byte of state and no product."""
    return span.sum((a.now > a.ago(lag)) ^ (b.now > b.ago(lag)), f"{a.name}_against_{b.name}")


@feature("the same count as `opposed`, with b taken `lag` earlier", signals=2, lags=(4,), shortest=2)
def opposed_later(span: Span, a: Signal, b: Signal, lag: int) -> Expr:
    """Which of the two leads, and so which way a movement circles."""
    delay = min(lag, span.count - lag - 1)
    return span.sum((a.now > a.ago(lag)) ^ (b.ago(delay) > b.ago(delay + lag)), f"{a.name}_after_{b.name}")


@routine
def pearson(products: Expr, total_a: Expr, total_b: Expr, log_spreads: Expr, *, count: int) -> Expr:
    """Pearson's correlation in 1/4096, from sums over the window; 0 if a signal is constant."""
    covariance = products * count - total_a * total_b
    divisor = (log_spreads >> 1) - CORRELATION_BITS * LOG_ONE
    return signed_ratio(covariance, divisor, limit=1 << CORRELATION_BITS)


def lagged_pearson(span: Span, a: Signal, b: Signal, lag: int) -> Expr:
    """Of a[t] with b[t - lag]."""
    later = span.skipping(lag)
    products = span.sum(a.now * b.ago(lag), f"{a.name}_times_{b.name}")
    log_spreads = log_spread(later, a) + log_spread(span, b, lag)
    return pearson(products, total(later, a), total(span, b, lag), log_spreads, count=later.count)


@feature("1/4096; 0 for a constant", signals=2, shortest=2)
def correlation(span: Span, a: Signal, b: Signal) -> Expr:
    return lagged_pearson(span, a, b, 0)


@feature("1/4096, of x[t] with x[t-lag]; 0 for a constant", lags=(1, 4, 8))
def autocorrelation(span: Span, x: Signal, lag: int) -> Expr:
    return lagged_pearson(span, x, x, lag)


@feature("1/4096, of a[t] with b[t-lag]; 0 for a constant", signals=2, lags=(4,))
def cross_correlation(span: Span, a: Signal, b: Signal, lag: int) -> Expr:
    return lagged_pearson(span, a, b, lag)
