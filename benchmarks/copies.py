#!/usr/bin/env python3
"""Plant copies of held-out items among training ones, and score `leakcheck overlap`."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import copies_pictures
import copies_texts
from copies_sources import Sources

SETS = copies_texts.SETS | copies_pictures.SETS


def reported(work: Path) -> dict[str, str]:
    """The kind of copy, by held-out row number or file name."""
    sides = ["train", "test"] if (work / "train").is_dir() else ["train.jsonl", "test.jsonl"]
    command = [sys.executable, "-m", "leakcheck", "overlap", *sides, "--format", "json"]
    done = subprocess.run(command, cwd=work, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"exit {done.returncode}: {done.stderr.strip()}")
    pairs = reversed(json.loads(done.stdout)["pairs"])
    return {str(p["held_out"]["row"] or Path(p["held_out"]["path"]).name): p["kind"] for p in pairs}


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"all, or some of: {', '.join(SETS)}")
    parser.add_argument("--clones", type=Path, default=Path(__file__).parent / "clones")
    parser.add_argument("--work", type=Path, help="keep the inputs here, for the next run")
    options = parser.parse_args()
    print("| Set | Planted | Precision | Recall | Missed | Reported, not planted |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sets or SETS:
            work = (options.work or Path(scratch)) / name
            if not (key := work / "planted.json").exists():
                work.mkdir(parents=True, exist_ok=True)
                planted = SETS[name](Sources(options.clones), work, random.Random(name))
                key.write_text(json.dumps(planted))
            planted, found = json.loads(key.read_text()), reported(work)
            missed = Counter(change for item, change in planted.items() if item not in found)
            others = Counter(kind for item, kind in found.items() if item not in planted)
            hits = len(planted) - missed.total()
            scores = (
                f"{hits / max(len(found), 1):.3f} | {hits / len(planted):.3f}" if planted else "|"
            )
            row = f"| {name} | {len(planted)} | {scores} | {listed(missed)} | {listed(others)} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
