"""Features of a window's distribution: level, spread and shape."""

from edgehar.features.catalogue import feature
from edgehar.ir.expr import MANTISSA_BITS, Expr, clamp, coarse_log2, isqrt, maximum, routine, truncating_div
from edgehar.ir.fixed import LOG_ONE, log2, log2_constant, signed_ratio
from edgehar.ir.window import Signal, Span


def total(span: Span, x: Signal, lag: int = 0) -> Expr:
    return span.sum(x.ago(lag), f"{x.name}_sum")


def squares(span: Span, x: Signal, lag: int = 0) -> Expr:
    return span.sum(x.ago(lag) * x.ago(lag), f"{x.name}_squares")


def rounded_mean(sum_of_values: Expr, count: int) -> Expr:
    return (sum_of_values + count // 2) // count


def spread(sum_of_values: Expr, sum_of_squares: Expr, count: int) -> Expr:
    """count ** 2 times the variance, exactly."""
    return sum_of_squares * count - sum_of_values * sum_of_values


@routine
def log_of_spread(total: Expr, squares: Expr, *, count: int) -> Expr:
    """512 log2(count^2 variance), from the sums of a signal and of its squares."""
    return log2(spread(total, squares, count))


def log_spread(span: Span, x: Signal, lag: int = 0) -> Expr:
    sums = total(span, x, lag), squares(span, x, lag)
    return log_of_spread(*sums, count=span.count - lag).named(f"{x.name}_log_spread")


@routine
def root_in_sixteenths(scaled: Expr, *, divisor: int) -> Expr:
    """16 sqrt(scaled / divisor), rounded down."""
    whole = truncating_div(maximum(scaled, 0), divisor).named("whole")
    if scaled.high < 1 << 54:
        return isqrt((maximum(scaled, 0) << 8) // divisor)
    rest = clamp(scaled - whole * divisor, 0, divisor).named("rest")
    return isqrt((whole << 8) + (rest << 8) // divisor)


@feature("counts, rounded")
def mean(span: Span, x: Signal) -> Expr:
    return rounded_mean(total(span, x), span.count)


@feature("counts", name="min")
def lowest(span: Span, x: Signal) -> Expr:
    return span.min(x.now, f"{x.name}_min")


@feature("counts", name="max")
def highest(span: Span, x: Signal) -> Expr:
    return span.max(x.now, f"{x.name}_max")


@feature("counts", name="range")
def extent(span: Span, x: Signal) -> Expr:
    return maximum(highest(span, x) - lowest(span, x), 0)


def quartile(span: Span, x: Signal, quarters: int) -> Expr:
    """Interpolated between neighbouring ranks, as NumPy does."""
    rank, rest = divmod((span.count - 1) * quarters, 4)
    below = span.rank(x.now, rank, f"{x.name}_rank{rank}")
    if not rest:
        return below
    above = span.rank(x.now, rank + 1, f"{x.name}_rank{rank + 1}")
    return (below + above + 1) >> 1 if rest == 2 else (below * (4 - rest) + above * rest + 2) >> 2


@feature("counts, rounded")
def median(span: Span, x: Signal) -> Expr:
    return quartile(span, x, 2)


@feature("counts, rounded")
def q1(span: Span, x: Signal) -> Expr:
    return quartile(span, x, 1)


@feature("counts, rounded")
def q3(span: Span, x: Signal) -> Expr:
    return quartile(span, x, 3)


@feature("512 log2(256 variance in counts^2), at least 0")
def variance(span: Span, x: Signal) -> Expr:
    if span.count < 16:  # the smallest spread would otherwise not start from zero
        scaled = spread(total(span, x), squares(span, x), span.count) << 8
        return maximum(log2(scaled) - log2_constant(span.count**2), 0)
    return maximum(log_spread(span, x) - log2_constant(span.count**2 / 256), 0)


@feature("1/16 counts, rounded down")
def std(span: Span, x: Signal) -> Expr:
    return root_in_sixteenths(spread(total(span, x), squares(span, x), span.count), divisor=span.count**2)


@feature("1/16 counts, rounded down; divides by one less than the count", shortest=2)
def sample_std(span: Span, x: Signal) -> Expr:
    scaled = spread(total(span, x), squares(span, x), span.count)
    return root_in_sixteenths(scaled, divisor=span.count * (span.count - 1))


@feature("1/16 counts, rounded down")
def rms(span: Span, x: Signal) -> Expr:
    return root_in_sixteenths(squares(span, x), divisor=span.count)


def third_moment_bits(count: int) -> int:
    """Fraction bits that the third moment has room for, so that a still sensor's skewness is right too."""
    return max(0, 13 - count.bit_length())


@routine
def third_moment(total: Expr, squares: Expr, cubes: Expr, *, count: int) -> Expr:
    """The sum of cubed distances from the mean: centred on the rounded mean, then corrected for the rest."""
    one = 1 << third_moment_bits(count)
    centre = rounded_mean(total, count).named("centre")
    rest = clamp(total - centre * count, -count, count).named("rest")
    second = (squares - centre * (total + rest)).named("second")
    third = (cubes - centre * (centre * (total + rest * 2) + second * 3)).named("third")
    # No int16 signal reaches this bound, which interval arithmetic alone cannot see.
    bounded = clamp(third, -count << 48, count << 48)
    correction = rest * (second * 3 * one - truncating_div(rest * rest * 2 * one, count))
    return bounded * one - truncating_div(correction, count)


@feature("1/256, of the population; 0 for a constant")
def skewness(span: Span, x: Signal) -> Expr:
    count = span.count
    cubes = span.sum(x.now * x.now * x.now, f"{x.name}_cubes")
    moment = third_moment(total(span, x), squares(span, x), cubes, count=count)
    scale = log2_constant(256 * count**2) - third_moment_bits(count) * LOG_ONE
    return signed_ratio(moment, (log_spread(span, x) * 3 >> 1) - scale, limit=32767)


@feature("1/256, of the population, 3 for a normal distribution; 0 for a constant; saturates at 128")
def kurtosis(span: Span, x: Signal) -> Expr:
    # Distances from the mean are exact in units of 1/count, then scaled down to 11 bits.
    reach = coarse_log2(extent(span, x) * span.count) >> MANTISSA_BITS
    shift = maximum(reach - 10, 0).named(f"{x.name}_shift")
    distance = ((x.now * span.count - total(span, x)) * 2 >> shift) + 1 >> 1
    bounded = clamp(distance, -2048, 2048).named("distance")
    square = (bounded * bounded).named("square")
    second = span.sum(square, f"{x.name}_second_moment")
    fourth = span.sum(square * square, f"{x.name}_fourth_moment")
    return signed_ratio(fourth, log2(second) * 2 - log2_constant(256 * span.count), limit=32767)
