"""What missing data, and the way they are handled, do to a classifier's fairness.

This package runs studies and writes cubes. `fairmiss_analysis` reads them.
"""

import lazy_loader

# The names are listed in `__init__.pyi`. Each is imported when first used, so `--help` loads no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
