#!/usr/bin/env python3
"""Run leakcheck on a Dask cluster of this machine: one thread and 2 GB for each worker.

with_cluster.py WORKERS ARGUMENT...
"""

import logging
import subprocess
import sys

from distributed import LocalCluster


def main(workers: str, *arguments: str) -> int:
    with LocalCluster(
        n_workers=int(workers),
        threads_per_worker=1,
        memory_limit="2GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        command = [*arguments, "--scheduler", cluster.scheduler_address]
        return subprocess.call([sys.executable, "-m", "leakcheck", *command])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
