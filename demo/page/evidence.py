"""What Explain and the viewer share: the heatmap that is asked for, and the spots that match it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.data.cutting import Box
from core.data.sample import Sample, restretched
from core.projects.fit import Fit
from core.projects.records import Mark
from demo.page.parts import Name, confidence
from demo.page.pictures import BLANK_BELOW, spot_picture
from demo.page.scene import Scene
from demo.page.studies import Study

if TYPE_CHECKING:
    from core.explain.explanation import Heatmaps

_UNLIKELY = 0.35


@dataclass(frozen=True)
class Match:
    mark_id: str
    picture: str
    name: Name
    file: str
    strength: float


@dataclass(frozen=True)
class Matches:
    spot: tuple[float, float]
    is_peak: bool  # of the heatmap, since no spot has been clicked
    picture: str
    found: tuple[Match, ...]


def question_of(scene: Scene) -> tuple[str, str, bool]:
    return scene.view.target, scene.view.rival, scene.view.sharp


def heatmaps_on_show(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Heatmaps:
    """A choice of class that no longer makes sense is ignored."""
    classifier, view = fit.classifier, scene.view
    classes = {str(label): label for label in classifier.fitted.classes}
    target = classes.get(view.target, classifier.predict([sample])[0])
    question = sample, target, None if view.rival == str(target) else classes.get(view.rival), frame
    return scene.studies.memo("heatmaps", (fit, question), lambda: classifier.heatmaps(*question))


def heat_of(scene: Scene, maps: Heatmaps) -> np.ndarray:
    return maps.sharp_cam if scene.view.sharp else maps.cam


def widened_box(given: Sample, seen: Sample) -> Box | None:
    return None if seen.region == given.region else seen.region.box


def why_blank(scene: Scene, mark: Mark, maps: Heatmaps) -> str:
    if heat_of(scene, maps).max() >= BLANK_BELOW:
        return ""
    if maps.probability < _UNLIKELY:
        chance = confidence(maps.probability)
        return f"The map is nearly blank, since the model gives “{maps.target}” only {chance}."
    sample, frame = scene.on_show(mark)
    if maps.strongest_frame != frame:
        best = restretched(maps.strongest_frame, len(sample.frames), scene.frames_of(mark))
        return f"The map is nearly blank, since the evidence is in other frames. Try {best + 1}."
    return (
        f"The map is nearly blank: no spot speaks for “{maps.target}” much more than the rest. "
        "The answer comes from the image as a whole, or from what is absent."
    )


def matches_study(scene: Scene, mark: Mark) -> Study[Matches | None]:
    fit, (sample, frame) = scene.fit, scene.on_show(mark)
    return Study(
        "matches",
        (mark.id, sample.content_id, frame),
        (fit, sample, question_of(scene), scene.view.spot),
        (lambda: _matches(scene, fit, sample, frame)) if fit else None,
    )


def _matches(scene: Scene, fit: Fit, sample: Sample, frame: int) -> Matches | None:
    from core.explain.matches import Spot, examples_to_match, matching_spots

    if not fit.examples:
        return None
    classifier, contents = fit.classifier, scene.contents
    maps, clicked = heatmaps_on_show(scene, fit, sample, frame), scene.view.spot
    heat, seen = heat_of(scene, maps), maps.seen
    rows, columns = seen.region.window(*heat.shape)
    within = heat[rows, columns]
    peak = (np.add(np.unravel_index(within.argmax(), within.shape), 0.5) / within.shape).tolist()
    hottest = Spot.at(0, seen, [frame, *peak], 0)
    x, y = clicked if clicked and seen.region.holds(*clicked) else (hottest.x, hottest.y)
    samples, item = classifier.examples.samples, classifier.described([seen])[0]
    chosen = examples_to_match(classifier.fitted, samples, item, maps.target, maps.rival)
    spots = matching_spots(classifier.encoder, seen, x, y, {n: samples[n] for n in chosen}, frame)
    found = (
        Match(
            (example := fit.examples[spot.example]).id,
            scene.hang(spot_picture(samples[spot.example], spot), "jpeg"),
            scene.name(contents.label_of(example)),
            contents.name_of(example),
            max(0, spot.strength),
        )
        for spot in spots
    )
    own = scene.hang(spot_picture(seen, Spot(0, frame, x, y, 0)), "jpeg")
    return Matches((x, y), (x, y) != clicked, own, tuple(found))
