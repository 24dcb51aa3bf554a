"""Explain: why?"""

from collections.abc import Iterator

from core.data.sample import squares
from core.explain.faithfulness import blur_test
from core.explain.matches import matching_spots
from demo.pictures import embedded, marked, overlay, spot_picture
from demo.tabs.common import Section, film_strip, frame_of, html
from demo.visit import Visit


def sections(visit: Visit) -> Iterator[Section]:
    lesson, item, view = visit.analysis.lesson, visit.subject, visit.view
    if lesson is None or item is None:
        yield html(visit, "explain", item=None)
        return
    classifier, sample, frame = lesson.classifier, visit.shown(item), frame_of(visit, item)
    fitted, answer = classifier.fitted, classifier.classify([sample])[0]
    # A choice of class that no longer makes sense is ignored.
    target = view.target if view.target in classifier.classes_ else answer.label
    rival = view.rival if view.rival in classifier.classes_ and view.rival != target else None
    question = (sample, target, rival, frame)
    why = visit.memo("explanation", question, lambda: classifier.explain(*question))
    heat = why.sharp_cam if view.sharp else why.cam
    spots, test = [], None
    if (spot := view.spot) and sample.region.holds(*spot):
        nearest = [neighbour.index for neighbour in answer.neighbours]
        spots = visit.memo(
            "spots",
            (sample, spot, frame),
            lambda: matching_spots(fitted, sample, *spot, nearest, frame),
        )
    if view.blur_test:
        test = blur_test(fitted, sample, heat, why.target)
    streams = why.stream_cams if len(why.stream_cams) > 1 else {}
    parts = {"original": why.image, "foreground": why.foreground, "background": why.background}
    yield html(
        visit,
        "explain",
        item=item,
        strip=film_strip(visit, item),
        region=sample.region,
        answer=answer,
        why=why,
        original=embedded(marked(why.image, sample.region.box, view.spot)),
        foreground=embedded(why.foreground),
        background=embedded(why.background),
        heatmap=embedded(overlay(why.image, heat, view.opacity)),
        seen=embedded(squares(sample.visible_frames, fitted.encoder.size)[frame]),
        streams={
            name: embedded(overlay(parts[name], cam, view.opacity)) for name, cam in streams.items()
        },
        matches=[
            (s, lesson.examples[s.example], spot_picture(fitted.samples[s.example], s))
            for s in spots
        ],
        test=test,
        blurred=test and [embedded(p) for p in (test.hottest_picture, test.elsewhere_picture)],
        accuracy=visit.memo("check", None, classifier.self_check).accuracy,
    )
