from .data.loading import from_arrays as from_arrays
from .data.loading import load_data as load_data
from .data.recording import Dataset as Dataset
from .data.recording import Recording as Recording
from .errors import EdgeharError as EdgeharError
from .errors import InputError as InputError
