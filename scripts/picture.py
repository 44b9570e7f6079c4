#!/usr/bin/env python3
"""Draws the README's picture: the showpiece's levels close up, and at the size where each comes in.

It needs Pillow, and wsg-bake and wsg-view on the PATH. Run it in the repository's root.
"""

import json
import math
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

WIDTH, CLOSE_UP_HEIGHT, CAPTION_HEIGHT, SMALL_HEIGHT = 270, 380, 66, 250
FIELD_OF_VIEW = math.radians(45)
TARGET, TOWARD_EYE = (0.0, 0.85, 0.0), (0.48, 0.36, 0.8)
CLOSE_UP_PIXELS = 390
# An impostor has only a few texels, which more than this would show as a blur.
LARGEST_MAGNIFICATION = 30


@dataclass
class Column:
    name: str
    flags: list[str]
    triangles: int
    # The model's diameter on the screen where the level comes in; None for the source.
    pixels: float | None


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def columns(summary: dict[str, Any]) -> list[Column]:
    levels, far = summary["model"]["levels"], summary["far"]["groups"][0]["levels"]
    near = [
        Column(f"level {k}", ["--level", str(k), "--no-far"], levels[k]["triangles"], levels[k]["switch_pixels"])
        for k in (0, 2, 3, 4)
    ]
    return near + [
        Column(far[k]["kind"], ["--far-level", str(k)], far[k]["triangles"], far[k]["switch_pixels"])
        for k in (0, len(far) - 1)
    ]


def draw(blob: Path, diameter: float, pixels: float, height: int, flags: list[str]) -> Image.Image:
    distance = diameter / pixels * height / 2 / math.tan(FIELD_OF_VIEW / 2)
    eye = [at + distance * way for at, way in zip(TARGET, TOWARD_EYE)]
    camera = [f"--{name}={','.join(map(str, point))}" for name, point in (("eye", eye), ("target", TARGET))]
    shot = blob.with_suffix(".png")
    run("wsg-view", blob, "--screenshot", shot, "--size", f"{WIDTH}x{height}", *camera, *flags)
    return Image.open(shot).convert("RGB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        blob = Path(scratch) / "showpiece.wsg"
        summary = json.loads(run("wsg-bake", "testdata/models/showpiece.glb", "-o", blob, "--json"))["files"][0]
        diameter, shown = summary["model"]["diameter"], columns(summary)
        sheet = Image.new("RGB", (WIDTH * len(shown), CLOSE_UP_HEIGHT + CAPTION_HEIGHT + SMALL_HEIGHT))
        for index, column in enumerate(shown):
            left, half = index * WIDTH, WIDTH // 2
            close_up = min(CLOSE_UP_PIXELS, LARGEST_MAGNIFICATION * (column.pixels or math.inf))
            shaded, lines = (
                draw(blob, diameter, close_up, CLOSE_UP_HEIGHT, column.flags + extra)
                for extra in ([], ["--wireframe"])
            )
            sheet.paste(shaded.getpixel((0, 0)), (left, 0, left + WIDTH, sheet.height))
            sheet.paste(shaded, (left, 0))
            sheet.paste(lines.crop((half, 0, WIDTH, CLOSE_UP_HEIGHT)), (left + half, 0))
            caption = f"{column.name}: {column.triangles:,} triangles"
            if column.pixels is not None:
                small = draw(blob, diameter, column.pixels, SMALL_HEIGHT, column.flags)
                sheet.paste(small, (left, CLOSE_UP_HEIGHT + CAPTION_HEIGHT))
                caption += f"\ndrawn below {column.pixels:.0f} px:"
            font = ImageFont.truetype("DejaVuSans.ttf", 19)
            ImageDraw.Draw(sheet).multiline_text(
                (left + half, CLOSE_UP_HEIGHT + 12), caption, "#d8dee9", font, "ma", spacing=8, align="center"
            )
        sheet.save("docs/images/levels.png", optimize=True)


if __name__ == "__main__":
    main()
