"""Small images whose class can be read back from their pixels."""

import io
import zipfile

import numpy as np
from PIL import Image

SHAPES = ("across", "down", "ring")


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def drawn(number, side=12):
    """A bar or a ring, on noise that makes each one different."""
    pixels = np.random.default_rng(number).integers(60, size=(12, 12), dtype=np.uint8)
    if SHAPES[number % 3] == "ring":
        pixels[[0, -1]] = pixels[:, [0, -1]] = 255
    else:
        (pixels if SHAPES[number % 3] == "across" else pixels.T)[5:7] = 255
    return Image.fromarray(pixels).resize((side, side))


def shape_in(content):
    pixels = np.asarray(Image.open(io.BytesIO(content)).convert("L").resize((12, 12)))
    return "ring" if pixels[0, 0] > 128 else "across" if pixels[5, 1] > 128 else "down"


def as_zip(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        for name, content in files.items():
            out.writestr(name, content)
    return archive.getvalue()


def in_folders(numbers, side=12):
    return {f"shapes/{SHAPES[number % 3]}/{number}.png": encoded(drawn(number, side)) for number in numbers}
