import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

import leakcheck
from leakcheck.data.overlap.copy_finder import CopyFinder
from leakcheck.data.overlap.overlap_records import Corpus


def captioned(image):
    ImageDraw.Draw(image).text((10, 10), "stock 0412", "white", font_size=image.height // 8)
    return image


CHANGES = [
    ("identical", lambda image: image),
    ("resized", lambda image: image.resize((120, 120))),
    ("edited", lambda image: ImageEnhance.Brightness(image.convert("L")).enhance(0.7)),
    ("edited", lambda image: image.filter(ImageFilter.GaussianBlur(1.5))),
    ("edited", captioned),
    ("mirrored", ImageOps.mirror),
    ("turned", lambda image: image.transpose(Image.Transpose.ROTATE_90)),
    ("tilted", lambda image: image.rotate(5, Image.Resampling.BILINEAR)),
    ("cropped", lambda image: image.crop((30, 5, image.width - 10, image.height - 20))),
    ("padded", lambda image: ImageOps.expand(image, 40, "white")),
]


def framed(picture):
    page = Image.new("RGB", (400, 320), "black")
    ImageDraw.Draw(page).text((10, 5), "SCANNER 3  GAIN 40", "white", font_size=36)
    ImageDraw.Draw(page).rectangle((360, 70, 385, 300), "grey")
    page.paste(picture, (70, 90))
    return page


def kinds(found):
    return {int(Path(pair.held_out.path).stem): pair.kind for pair in reversed(found.pairs)}


@pytest.mark.parametrize("surround", [lambda picture: picture, framed], ids=["bare", "framed"])
def test_each_change_is_found_and_named(folder, photo, surround):
    pictures = [surround(photo(seed)) for seed in range(60)]
    copies = [change(pictures[at].copy()) for at, (_, change) in enumerate(CHANGES)]
    found = leakcheck.overlap(
        folder("train/a", pictures[30:] + copies), folder("test", pictures[:30])
    )
    assert kinds(found) == {at: kind for at, (kind, _) in enumerate(CHANGES)}


@pytest.mark.parametrize("held", [1, 12])
def test_scans_of_one_form_are_no_copies(folder, held):
    def scan(seed):
        r, page = random.Random(seed), Image.new("L", (420, 560), "white")
        draw = ImageDraw.Draw(page)
        for top in range(40, 520, 60):
            draw.text((20, top + 8), "Field", "black", font_size=20)
            draw.rectangle((90, top, 400, top + 40), outline="black", width=2)
            draw.text((100, top + 8), str(r.randrange(10 ** r.randint(4, 14))), font_size=20)
        return page

    scans = [scan(seed) for seed in range(40)]
    folder("train/again", scans[:1], "png")
    folder("train", scans[held:])
    assert kinds(leakcheck.overlap("train", folder("test", scans[:held]))) == {0: "edited"}


def test_handwritten_digits_are_no_copies(folder):
    from sklearn.datasets import load_digits

    digits = [Image.fromarray((each * 15).astype(np.uint8)) for each in load_digits().images[:400]]
    folder("train/again", digits[:1], "bmp")
    folder("train", digits[60:], "png")
    assert kinds(leakcheck.overlap("train", folder("test", digits[:60], "png"))) == {0: "edited"}


def test_blank_pictures_are_no_copies(folder):
    blanks = [Image.new("RGB", (64, 64), "black"), Image.new("RGB", (1, 1), "white")]
    assert leakcheck.overlap(folder("train", blanks), folder("test", blanks)).pairs == ()


@pytest.mark.parametrize(
    ("mode", "ending"),
    [("I;16", "png"), ("RGBA", "png"), ("P", "gif"), ("CMYK", "jpg"), ("F", "tif")],
)
def test_colour_modes(folder, photo, mode, ending):
    deep = Image.fromarray(np.asarray(photo(0).convert("L"), np.uint16) * 200)
    copy = deep if mode == "I;16" else photo(0).convert(mode)
    found = leakcheck.overlap(folder("train", [copy], ending), folder("test", [photo(0), photo(1)]))
    assert list(kinds(found)) == [0]


def test_bad_files_are_listed_and_the_rest_compared(project, folder, photo, monkeypatch):
    folder("train", [photo(0), photo(1), photo(2, (700, 700))])
    folder("test", [photo(0), photo(3)])
    project.write({"train/1.jpg": Path("train/1.jpg").read_bytes()[:2000], "test/empty.png": b""})
    Path("train/gone.jpg").symlink_to("nowhere.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 400_000)
    found = leakcheck.overlap("train", "test")
    assert (kinds(found), found.exit_status) == ({0: "identical"}, 1)
    assert {str(each.place): each.reason.partition(": ")[2] for each in found.skipped} == {
        "train/1.jpg": "it is damaged",
        "train/2.jpg": "it has over 400,000 pixels",
        "train/gone.jpg": "it is a broken link, or no ordinary file",
        "test/empty.png": "it is no picture in a format that leakcheck reads",
    }
    Path("test/0.jpg").unlink()
    assert leakcheck.overlap("train", "test").exit_status == 2


def test_copies_within_one_folder(folder, photo):
    name = folder("all", [*map(photo, range(12)), ImageOps.mirror(photo(3))])
    assert kinds(CopyFinder().within(Corpus((Path(name),)))) == {3: "mirrored", 12: "mirrored"}
