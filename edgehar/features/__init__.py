"""The feature catalogue. Each feature is one function of integer expressions, which every target can run."""

from edgehar.features import basic as basic
from edgehar.features import motion as motion
