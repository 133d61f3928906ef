"""What library calls mean."""

import importlib
import pkgutil
from functools import cache


@cache
def load() -> None:
    """Give the interpreter every handler."""
    for found in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(found.name)
