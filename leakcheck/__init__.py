"""Can this machine-learning score be trusted?"""

import importlib
from typing import TYPE_CHECKING

from leakcheck.core.version import __version__ as __version__

if TYPE_CHECKING:
    from leakcheck.api import OverlapResult, audit, check, check_frames, observe, overlap
    from leakcheck.api import PublicResult as Result
    from leakcheck.core.errors import InputError
    from leakcheck.facts.findings import Finding, Severity

__all__ = [
    "Finding",
    "InputError",
    "OverlapResult",
    "Result",
    "Severity",
    "audit",
    "check",
    "check_frames",
    "observe",
    "overlap",
]

if not TYPE_CHECKING:
    _HOMES = {
        "Finding": "facts.findings",
        "Severity": "facts.findings",
        "InputError": "core.errors",
    }

    def __getattr__(name: str) -> object:
        """Import the API on first use, so that `--help` and `--version` stay quick."""
        if name not in __all__:
            raise AttributeError(f"module 'leakcheck' has no attribute {name!r}")
        home = importlib.import_module(f"leakcheck.{_HOMES.get(name, 'api')}")
        return getattr(home, "PublicResult" if name == "Result" else name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
