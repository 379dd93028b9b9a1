"""Train activity recognition from raw recordings; export it as exact integer C, Java and ONNX."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
