"""An image's box and threshold: whose they are, and what they do."""

from dataclasses import dataclass, replace

from core.data.sample import Region
from core.projects.contents import Contents
from core.projects.fit import Fit
from core.projects.records import Mark
from demo.page.parts import Verdict
from demo.page.scene import Scene
from demo.page.studies import Study
from demo.work.jobs import Steps


@dataclass(frozen=True)
class Regions:
    """Whose box and threshold an image has: "own", "general", or "" for none."""

    box: str
    threshold: str
    can_be_general: bool
    can_box: bool


@dataclass(frozen=True)
class Effect:
    """Worked out afresh without the region, so that no other change can be blamed on it."""

    words: str  # what is taken away, and whose it is
    without: Verdict
    within: Verdict
    accuracies: tuple[float | None, float | None] | None  # likewise, if the examples have it too


def regions(scene: Scene, mark: Mark) -> Regions:
    own, settings = mark.region, scene.contents.settings
    box = "" if mark.is_object else _whose(own.box, settings.region.box)
    threshold = _whose(own.threshold, settings.region.threshold)
    return Regions(box, threshold, not settings.classifier, not mark.is_object)


def effect_study(scene: Scene, mark: Mark) -> list[Study[Effect]]:
    whose, fit = regions(scene, mark), scene.fit
    parts = {"box": whose.box, "threshold": whose.threshold}
    own = "own" in parts.values()
    named = [part for part, owner in parts.items() if owner == ("own" if own else "general")]
    if not (named and (own or whose.can_be_general)):
        return []
    words = ("this image's own {}" if own else "the {} for all images").format(" and ".join(named))
    words += " (the whole picture)" * (mark.region.box == (0, 0, 1, 1))
    details = fit, scene.on_show(mark), scene.batch_doubt(mark)
    compute = (lambda: _effect(scene, fit, mark, words, own)) if fit else None
    return [Study("effect", (mark.id, words), details, compute)]


def _whose(own: object, general: object) -> str:
    return "own" if own is not None else "general" if general is not None else ""


def _effect(scene: Scene, fit: Fit, mark: Mark, words: str, own: bool) -> Steps[Effect]:
    contents, (sample, _) = scene.contents, scene.on_show(mark)
    bare = _without(contents, mark, own)
    other = fit
    if bare.basis != contents.basis:
        key = fit, bare.basis
        other = yield from scene.studies.memo_of_steps(
            "bare", key, lambda: scene.opened.results.fit(bare)
        )
    plain = replace(sample, region=scene.project.sample(bare, bare.mark(mark.id)).region)
    before, after = other.classifier.classify([plain])[0], fit.classifier.classify([sample])[0]
    doubt = scene.batch_doubt(mark)
    accuracies = other.classifier.self_check().accuracy, fit.classifier.self_check().accuracy
    return Effect(
        words,
        scene.said(before.doubted(doubt)),
        scene.said(after.doubted(doubt)),
        None if other is fit else accuracies,
    )


def _without(contents: Contents, mark: Mark, own: bool) -> Contents:
    if not own:
        return replace(contents, settings=contents.settings.but(region=Region()))
    bare = mark.but(region=Region(mark.region.box if mark.is_object else None))
    return replace(contents, marks=contents.marks | {mark.id: bare})
