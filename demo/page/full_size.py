"""Drawing one of a tab's pictures again, at the image's own size, to be saved."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from core.data.names import file_name
from core.data.sample import Sample
from core.errors import InputError
from core.progress import Step
from core.projects.records import Mark
from demo.page import explain, layers
from demo.page.pictures import encoded, laid_over
from demo.page.scene import Scene
from demo.page.studies import Studies
from demo.page.visit import Visit
from demo.work.jobs import Steps


class FullSize(Scene):
    """Its drawings are kept by name. A small image's stay as large as they are on screen."""

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.studies, self._drawn = Studies(lambda: None), dict[str, np.ndarray]()

    def on_show(self, mark: Mark) -> tuple[Sample, int]:
        sample, frame = super().on_show(mark)
        return replace(sample, drawn_at=max(sample.canvas, sample.size)), frame

    def hang(self, pixels: np.ndarray, kind: str = "png", name: str = "") -> str:
        self._drawn[name] = pixels
        return ""

    def write(self, name: str, folder: Path) -> Steps[Path]:
        for study in (explain if self.view.tab == "explain" else layers).studies(self):
            yield Step("Drawing it at full size")
            if isinstance(value := study.compute and study.compute(), Generator):
                yield from value
            if name in self._drawn and (mark := self.subject):
                image = PurePosixPath(self.contents.images[mark.image_id].name).stem
                place = self.frame_words(mark).partition(" of")[0] * (self.frames_of(mark) > 1)
                place = place if mark.slice is None else f"slice {mark.slice + 1}"
                path = folder / file_name(f"{image[:80]} {place.lower()} {name}", ".png")
                picture, (sample, frame) = self._drawn[name], self.on_show(mark)
                is_film = picture.shape[2] == 4
                path.write_bytes(
                    encoded(laid_over(sample.on_canvas(frame), picture) if is_film else picture)
                )
                return path
        raise InputError("That picture has changed meanwhile. Save it again once it is drawn.")
