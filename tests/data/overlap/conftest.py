"""Made-up prose and pictures, and a short way to ask which held-out items have copies."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import leakcheck


@pytest.fixture
def prose():
    """Texts whose words follow Zipf's law, as a language's do."""

    def make(count, seed=0, words=40, alphabet="abcdefghiklmnoprstuvw", joiner=" "):
        r = random.Random(alphabet)
        lengths = (3, 9) if joiner else (1, 2)
        vocabulary = ["".join(r.choices(alphabet, k=r.randint(*lengths))) for _ in range(4000)]
        weights = np.cumsum(1 / np.arange(1, 4001)).tolist()
        r = random.Random(seed)
        drawn = (r.choices(vocabulary, cum_weights=weights, k=words) for _ in range(count))
        return [joiner.join(each) for each in drawn]

    return make


@pytest.fixture
def photo():
    """Noise with detail at every scale, as a photo has."""

    def make(seed, size=(240, 180)):
        rng = np.random.default_rng(seed)
        layers = (rng.integers(0, 256, (side, side, 3), np.uint8) for side in (4, 8, 16, 32, 64))
        grown = [Image.fromarray(each).resize(size, Image.Resampling.BICUBIC) for each in layers]
        pixels = 128 + 2 * (np.mean(grown, axis=0) - 128)
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

    return make


@pytest.fixture
def jsonl(project):
    def write(name, records):
        records = ({"text": each} if isinstance(each, str) else each for each in records)
        project.write({name: "".join(json.dumps(each) + "\n" for each in records).encode()})
        return name

    return write


@pytest.fixture
def copies_of(jsonl):
    """The kind of each held-out row's closest copy."""

    def find(training, held_out, **options):
        sides = jsonl("train.jsonl", training), jsonl("test.jsonl", held_out)
        return {
            p.held_out.row: p.kind for p in reversed(leakcheck.overlap(*sides, **options).pairs)
        }

    return find


@pytest.fixture
def folder(project):
    def save(name, pictures, ending="jpg"):
        Path(name).mkdir(parents=True, exist_ok=True)
        for number, picture in enumerate(pictures):
            picture.save(f"{name}/{number}.{ending}")
        return name

    return save
