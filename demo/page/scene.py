"""One visit at one moment. Every view model of a drawing is built from the same scene."""

from collections.abc import Hashable
from functools import cached_property
from urllib.parse import quote

import numpy as np

from core.data.decoded import CLIP_FRAMES
from core.data.sample import Sample, restretched
from core.prediction import BATCH_REASONS, Prediction, Reason, slice_ranges
from core.projects.contents import Contents
from core.projects.records import Mark
from core.projects.rows import Result
from demo.page import gallery
from demo.page.names import telling_starts
from demo.page.parts import (
    GREY,
    Answer,
    Bar,
    Name,
    NotReady,
    Plate,
    Stage,
    Strip,
    Thumb,
    Verdict,
    class_colour,
    stated,
)
from demo.page.pictures import sized
from demo.page.visit import Visit
from demo.wording import REASONS

_STRIP, _BARS = 12, 6
_HELD_BACK = {"test": "your test label", "checked": "checked by you"}


def class_colours(contents: Contents) -> dict[str, str]:
    return {c.name: class_colour(n) for n, c in enumerate(contents.classes.values())}


class Scene:
    def __init__(self, visit: Visit) -> None:
        self.visit, self.opened, self.view = visit, visit.opened, visit.view
        # Read first: if nothing is under way now, all that follows is final.
        self.busy, self.settled = self.opened.busy, self.opened.up_to_date
        self.project, self.studies = self.opened.project, visit.studies
        self.contents = self.project.contents
        self.fit = self.opened.results.current(self.contents)

    @cached_property
    def results(self) -> dict[str, Result]:
        """By mark id. While the examples are learnt again, the last answers stay on show."""
        rows = self.opened.results.rows(self.contents, self.updating)
        return {row.mark.id: row for row in rows if row.mark}

    @property
    def updating(self) -> bool:
        return not (self.settled or self.opened.paused)

    @cached_property
    def names(self) -> dict[str, Name]:
        """Each class's, by its text."""
        classes = self.contents.classes.values()
        starts = telling_starts(tuple(c.name for c in classes))
        return {
            c.name: Name(c.id, c.name[: starts[c.name]], c.name[starts[c.name] :], class_colour(n))
            for n, c in enumerate(classes)
        }

    def name(self, label: Hashable) -> Name:
        return self.names.get(str(label)) or Name("", "", str(label), GREY)

    def is_damaged(self, mark: Mark) -> bool:
        return self.project.is_damaged(self.contents.images[mark.image_id])

    def thumb(self, mark: Mark, captioned: bool = False, note: str = "") -> Thumb:
        image, label = self.contents.images[mark.image_id], self.contents.label_of(mark)
        badge = f"{'☰' if image.slices else '▶'} {image.frames}" if image.frames > 1 else ""
        return Thumb(
            mark.id,
            self.contents.name_of(mark),
            "" if self.is_damaged(mark) else gallery.address(self.opened.id, mark),
            badge if mark.slice is None else f"slice {mark.slice + 1}",
            self.name(label) if captioned and label else None,
            note,
            mark.id == self.view.selected,
            mark.id in self.picked,
        )

    @cached_property
    def picked(self) -> frozenset[str]:
        return frozenset(id for id in self.view.picked if id in self.contents.marks)

    def verdict(self, mark: Mark, answer: Prediction | None) -> Verdict:
        if label := mark.label:
            how = _HELD_BACK.get(label.origin, "your label")
            if label.origin == "reviewed" and label.model_said:
                how = f"{'confirmed' if label.agreed else 'corrected'} by you"
            return Verdict("labelled", name=self.name(self.contents.label_of(mark)), note=how)
        if answer is None:
            return Verdict(
                *("damaged", "Damaged") if self.is_damaged(mark) else ("waiting", "Waiting")
            )
        return self.said(answer)

    def said(self, answer: Prediction) -> Verdict:
        outcome, note = answer.settled(), "also an example" * answer.is_example
        if answer.rare:
            note = "rare: check it"
        elif answer.reason in REASONS and not answer.unfamiliar:
            note = REASONS[answer.reason][0]
        if answer.slices:
            where = f"slice{'s' * (len(answer.slices) > 1)} {slice_ranges(answer.slices)}"
            note = f"{note}; {where}" if note and not answer.is_example else where
        if outcome.kind == "unfamiliar":
            return Verdict(outcome.kind, str(outcome), note=note)
        words = "" if outcome.kind == "class" else str(outcome)
        return Verdict(outcome.kind, words, self.name(answer.label), stated(answer), note)

    def answer(self, answer: Prediction) -> Answer:
        likeliest = sorted(answer.probabilities.items(), key=lambda pair: -pair[1])[:_BARS]
        bars = () if answer.unfamiliar else tuple(Bar(self.name(c), p) for c, p in likeliest)
        doubt = REASONS[answer.reason][1] if answer.reason in REASONS else ""
        return Answer(self.said(answer), bars, self.neighbours(answer), answer.is_example, doubt)

    def batch_doubt(self, mark: Mark) -> Reason:
        """What an answer for this mark alone would lack."""
        answer = self.fit.answers.get(self.contents.window_of(mark)) if self.fit else None
        return (
            answer.reason if answer and not mark.teaches and answer.reason in BATCH_REASONS else ""
        )

    def neighbours(self, answer: Prediction) -> tuple[Thumb, ...]:
        examples = self.fit.examples if self.fit else []
        near = (examples[n.index] for n in answer.neighbours if n.index < len(examples))
        return tuple(self.thumb(mark, captioned=True) for mark in near)

    @cached_property
    def subject(self) -> Mark | None:
        """The image to explain: the selected one, else the first query, else the first example."""
        chosen, marks = self.contents.marks.get(self.view.selected), self.classified
        if chosen and self.contents.is_field(chosen):
            chosen = next((mark for mark in marks if mark.image_id == chosen.image_id), None)
        return chosen or next(iter(marks), None)

    @cached_property
    def classified(self) -> list[Mark]:
        """All but fields, the queries first."""
        others = (mark for mark in self.contents.marks.values() if mark.role != "query")
        return [*self.contents.queries, *others]

    def picture(self, mark: Mark) -> str:
        """The address of the frame on show; empty if it is damaged."""
        damaged = self.is_damaged(mark)
        return "" if damaged else gallery.address(self.opened.id, mark, self.frame_of(mark))

    def frames_of(self, mark: Mark) -> int:
        image = self.contents.images[mark.image_id]
        return 1 if mark.slice is not None else len(image.slices) or min(image.frames, CLIP_FRAMES)

    def frame_of(self, mark: Mark) -> int:
        """The frame or slice on show. A volume opens where its answer shows best."""
        if self.view.frame is not None:
            return min(self.view.frame, self.frames_of(mark) - 1)
        if mark.slice is not None or not self.contents.images[mark.image_id].slices:
            return 0
        answer = self.opened.results.latest.get(self.contents.window_of(mark))
        return (
            answer.telling_slice - 1
            if answer and answer.telling_slice and not self.view.round
            else self.frames_of(mark) // 2
        )

    def frame_words(self, mark: Mark) -> str:
        image, kept = self.contents.images[mark.image_id], self.frames_of(mark)
        place = f"{self.frame_of(mark) + 1} of {kept}"
        if image.slices:
            return f"Slice {place}"
        return f"Frame {place}" + f" used (the file has {image.frames})" * (kept < image.frames)

    def on_show(self, mark: Mark) -> tuple[Sample, int]:
        """What the model is asked about for the picture on show, and which frame of it."""
        image, frame = self.contents.images[mark.image_id], self.frame_of(mark)
        if image.slices and mark.slice is None:
            if self.fit and self.fit.classifier.fitted.judges_slices:
                mark, frame = mark.but(slice=frame), 0
            else:
                frame = restretched(frame, len(image.slices), min(image.frames, CLIP_FRAMES))
        return sized(self.project.sample(self.contents, mark)), frame

    def strip(self, mark: Mark) -> Strip:
        marks = self.classified
        place = next(n for n, other in enumerate(marks) if other is mark)
        # It moves only at its ends, so that the next image is where the pointer left it.
        start = max(0, min((place - 1) // (_STRIP - 2) * (_STRIP - 2), len(marks) - _STRIP))
        return Strip(
            tuple(map(self.thumb, marks[start : start + _STRIP])),
            mark.id,
            self.contents.name_of(mark),
            self.frame_of(mark),
            self.frames_of(mark),
            self.frame_words(mark),
        )

    def plate(self, mark: Mark) -> Plate:
        sample, _ = self.on_show(mark)
        box = None if sample.region.box == (0, 0, 1, 1) else sample.region.box
        return Plate(f"{mark.id} {self.frame_of(mark)}", self.picture(mark), sample.size, box)

    def stage(self, mark: Mark) -> Stage:
        boxed = not (mark.is_object or self.contents.is_field(mark))
        return Stage(
            mark.id,
            self.contents.name_of(mark),
            self.picture(mark),
            self.thumb(mark).address,
            self.project.sample(self.contents, mark).size,
            self.contents.window_of(mark)[1].box if boxed else None,
            self.frame_of(mark),
            self.frames_of(mark),
            self.frame_words(mark),
        )

    def not_ready(self) -> NotReady:
        if not self.contents.can_classify:
            return NotReady("no examples")
        if self.opened.failure:
            return NotReady("failed", self.opened.failure)
        if self.fit:
            return NotReady("no images")
        return NotReady("stopped" if self.opened.paused else "working")

    def hang(self, pixels: np.ndarray, kind: str = "png", name: str = "") -> str:
        """The address of a drawing. One with a `name` can be saved, and ends in it."""
        address = gallery.hang(self.visit.workspace.owner, pixels, kind)
        return f"{address}#{quote(name)}" if name else address
