"""Where a command's scans run, for the command line and the Python API alike."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from leakcheck.core.errors import InputError


def scheduled_by(address: str | None) -> AbstractContextManager[None]:
    """With no address, they stay on this machine's threads."""
    if address is None:
        return nullcontext()
    try:
        from leakcheck.data.cluster import on_cluster
    except ModuleNotFoundError as error:
        raise InputError("--scheduler needs Dask: pip install 'leakcheck-lint[dask]'") from error
    return on_cluster(address)
