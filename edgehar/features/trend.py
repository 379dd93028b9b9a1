"""Which way a signal goes within the window. It tells a push from a pull, and sitting down from rising."""

from edgehar.features.basic import rounded_mean
from edgehar.features.catalogue import feature
from edgehar.ir.expr import Expr
from edgehar.ir.window import Signal, Span


@feature("counts, rounded: the mean of the window's second half less that of its first", shortest=2)
def trend(span: Span, x: Signal) -> Expr:
    half = span.count // 2
    return rounded_mean(span.sum(x.now - x.ago(span.count - half), f"{x.name}_trend"), half)
