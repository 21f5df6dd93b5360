"""Collider events from particles to jets to event classes.

Names load on first use, so that the command line starts without Numba or Awkward.
`__init__.pyi` lists them.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
