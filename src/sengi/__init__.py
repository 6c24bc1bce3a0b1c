"""Small neural networks, fitted fast on a CPU.

Each name is imported when it is first used, so a program loads only the libraries that it needs.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # the names are in __init__.pyi
