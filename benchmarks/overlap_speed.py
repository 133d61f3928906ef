#!/usr/bin/env python3
"""Time `leakcheck overlap` against MinHash and a perceptual hash. See README.md."""

import argparse
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

from copies_sources import Sources
from copies_texts import questions
from speed import LEAKCHECK, Cost, run

# Each rival indexes the held-out side and streams training past it, as leakcheck does.
MINHASH = """\
import json, rensa
def sketches(name):
    for line in open(name):
        words = json.loads(line)["text"].lower().split()
        sketch = rensa.RMinHash(128, 0)
        sketch.update({shingles})
        yield sketch
index = rensa.RMinHashLSH(0.5, 128, 32)
for row, sketch in enumerate(sketches("test.jsonl")):
    index.insert(row, sketch)
print(len({{row for sketch in sketches("train.jsonl") for row in index.query(sketch)}}))
"""
PHASH = """\
import pathlib, imagehash, numpy, PIL.Image
def hashes(side):
    return (imagehash.phash(PIL.Image.open(f)).hash.ravel() for f in pathlib.Path(side).iterdir())
held_out = numpy.packbits(list(hashes("test"))).view("u8")
words = (numpy.packbits(each).view("u8") for each in hashes("train"))
print(sum((numpy.bitwise_count(held_out ^ word) <= 8).any() for word in words))
"""
RIVALS = {
    "rensa, 3-word shingles": MINHASH.format(
        shingles='[*map(" ".join, zip(words, words[1:], words[2:]))]'
    ),
    "rensa, single words": MINHASH.format(shingles="words"),
    "imagehash": PHASH,
}


def make_texts(sources: Sources, folder: Path, count: int) -> None:
    """Each training text joins sentences of three GSM8K questions. Twenty are held-out ones."""
    r, held_out = Random(0), questions(sources, "test")[:1000]
    sentences = [each for text in questions(sources, "train") for each in text.split(". ")]
    made = (". ".join(r.choices(sentences, k=3)) for _ in range(count - 20))
    for name, parts in ("test", [held_out]), ("train", [made, held_out[:20]]):
        with (folder / f"{name}.jsonl").open("w") as file:
            file.writelines(json.dumps({"text": text}) + "\n" for part in parts for text in part)


def make_photos(sources: Sources, folder: Path, count: int) -> None:
    """Each is a 500 by 375 mosaic of four ImageNet photos. Twenty are held-out ones."""
    from PIL import Image

    r, files = Random(0), sources.photos("imagenet", ".")
    tiles = [Image.open(io.BytesIO(file)).convert("RGB").resize((400, 300)) for file in files]
    for side, size, pool in ("test", 500, tiles[:300]), ("train", count, tiles[300:]):
        (folder / side).mkdir()
        for number in range(size):
            mosaic, x, y = Image.new("RGB", (500, 375)), r.randint(100, 400), r.randint(75, 300)
            for corner in (x - 400, y - 300), (x, y - 300), (x - 400, y), (x, y):
                mosaic.paste(r.choice(pool), corner)
            mosaic.save(folder / side / f"{number}.jpg", quality=85)
            if side == "test" and number < 20:
                mosaic.save(folder / f"{number}.jpg", quality=60)
    for copy in folder.glob("*.jpg"):
        copy.replace(folder / "train" / copy.name)


INPUTS: dict[str, tuple[Callable[[Sources, Path, int], None], int]] = {
    "texts": (make_texts, 200_000),
    "texts-10x": (make_texts, 2_000_000),
    "photos": (make_photos, 4_500),
    "photos-10x": (make_photos, 45_000),
}


def row(name: str, cost: Cost, base: Cost | None = None) -> None:
    ratio = f"{cost.seconds / base.seconds:.2f}" if base else ""
    print(f"| {name} | {cost.seconds:.2f} | {ratio} | {cost.megabytes:.0f} |", flush=True)


def measure(name: str, work: Path, options: argparse.Namespace) -> None:
    folder, costs = work / name, []
    if not folder.exists():  # by a child, since this process must stay small
        run(
            work,
            str(Path(__file__).resolve()),
            name,
            "--clones",
            str(options.clones.resolve()),
            "--make",
            str(folder),
        )
    sides = ("train", "test") if name.startswith("photos") else ("train.jsonl", "test.jsonl")
    for _ in range(options.repeat):
        shutil.rmtree(folder / ".leakcheck_cache", ignore_errors=True)
        costs.append(run(folder, *LEAKCHECK, "overlap", *sides))
    if not costs[0].has_findings:
        sys.exit(f"{name}: the planted copies were not found")
    row(f"{name}: leakcheck", min(costs))
    row(f"{name}: from the cache", run(folder, *LEAKCHECK, "overlap", *sides), min(costs))
    for rival, code in RIVALS.items():
        if (code is PHASH) == name.startswith("photos") and not name.endswith("10x"):
            cost = min(run(folder, "-c", code) for _ in range(options.repeat))
            row(f"{name}: {rival}", cost, min(costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", help=f"all, or some of: {', '.join(INPUTS)}")
    parser.add_argument("--repeat", type=int, default=3, help="the quickest run counts")
    parser.add_argument("--work", type=Path, help="keep the inputs here, for the next run")
    parser.add_argument("--clones", type=Path, default=Path(__file__).parent / "clones")
    parser.add_argument("--make", type=Path, help="only write the first input, into that folder")
    options = parser.parse_args()
    if options.make:
        make, count = INPUTS[options.inputs[0]]
        options.make.mkdir()
        return make(Sources(options.clones), options.make, count)
    print("| Run | CPU s | Times leakcheck's | Peak MB |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for name in options.inputs or INPUTS:
            measure(name, work, options)


if __name__ == "__main__":
    main()
