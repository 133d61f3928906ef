"""Can this machine-learning score be trusted?"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakcheck.api import audit, check, check_frames
    from leakcheck.core.places import InputError
    from leakcheck.engine.result import Result
    from leakcheck.facts.findings import Finding, Severity

__all__ = ["Finding", "InputError", "Result", "Severity", "audit", "check", "check_frames"]
__version__ = "0.1.0"

if not TYPE_CHECKING:
    _HOMES = {
        "Finding": "facts.findings",
        "Severity": "facts.findings",
        "InputError": "core.places",
        "Result": "engine.result",
    }

    def __getattr__(name: str) -> object:
        """Import the API on first use, so that `--help` and `--version` stay quick."""
        if name not in __all__:
            raise AttributeError(f"module 'leakcheck' has no attribute {name!r}")
        return getattr(importlib.import_module(f"leakcheck.{_HOMES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
