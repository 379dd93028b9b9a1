"""Model families, one file each: fit in float with a library, then lower to integer stages."""

from edgehar.models import boosting as boosting
from edgehar.models import forest as forest
from edgehar.models import linear as linear
from edgehar.models import rbf as rbf
