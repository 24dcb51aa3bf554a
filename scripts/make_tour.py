"""Record the README's animation: `python -m scripts.make_tour docs/tour.webp`."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import typer
from PIL import Image

from tests.serving import Server, Visitor, chromium

SCREEN = {"width": 1280, "height": 760}


def tour(user: Visitor) -> Iterator[int]:
    """Yields how many milliseconds to show the page for, as it then stands."""
    user.click("[data-key=sets] >> text=Synthetic blood cells")
    user.click("#status >> text=OK")
    yield 1800
    user.click(".tile:has-text('parasite')")
    user.click("#viewer button:text-is('Explain')")
    yield 2600
    user.click("text=Paint out")
    user.drag("[data-pointable]", (0.46, 0.39), (0.58, 0.39), (0.58, 0.45), (0.46, 0.45))
    yield 2600
    user.tab("Layers")
    for key in ("Home", *["ArrowRight"] * 9):
        user.page.focus("#depth")
        user.press(key)
        yield 350
    user.drag("[data-subject]", (0.48, 0.42))
    yield 2400


def main(out: Path) -> None:
    frames, durations = [], []
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as browser:
        user = Visitor(browser, server.url, viewport=SCREEN)
        user.ready()
        for duration in tour(user):
            user.page.wait_for_timeout(400)
            frame = Image.open(io.BytesIO(user.page.screenshot())).convert("RGB")
            frames.append(frame)
            durations.append(duration)
    frames[0].save(
        out, save_all=True, append_images=frames[1:], duration=durations, loop=0, quality=80
    )


if __name__ == "__main__":
    typer.run(main)
