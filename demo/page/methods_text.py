"""A report's paragraph on methods, written from what the project records, and its references."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from core.assess.self_check import SelfCheck
from core.data.names import counted
from core.identity.case_ids import case_ids, id_in_name
from core.prediction import UNSURE_BELOW
from core.projects.contents import Contents
from core.projects.fit import Fit
from core.registry import HEADS, MODELS, download_of
from core.version import VERSION
from demo.page.scores import ORIGINS, sample_warnings

if TYPE_CHECKING:
    from core.counting.census import Census

_REFERENCES = {
    "Oquab et al., 2024": "Oquab M, et al. DINOv2: learning robust visual features without "
    "supervision. Transactions on Machine Learning Research, 2024.",
    "Darcet et al., 2024": "Darcet T, Oquab M, Mairal J, Bojanowski P. Vision transformers need "
    "registers. International Conference on Learning Representations, 2024.",
    "Zou et al., 2021": "Zou Y, et al. Revisiting mid-level patterns for cross-domain few-shot "
    "recognition. ACM International Conference on Multimedia, 2021.",
    "Wang et al., 2020": "Wang S, et al. Large-scale few-shot learning via multi-modal knowledge "
    "discovery. European Conference on Computer Vision, 2020.",
    "Koch et al., 2024": "Koch V, et al. DinoBloom: a foundation model for generalizable cell "
    "embeddings in hematology. Medical Image Computing and Computer Assisted Intervention, 2024.",
    "Pérez-García et al., 2025": "Pérez-García F, et al. Exploring scalable medical image encoders "
    "beyond text supervision. Nature Machine Intelligence, 2025.",
    "Filiot et al., 2023": "Filiot A, et al. Scaling self-supervised learning for histopathology "
    "with masked image modeling. medRxiv, 2023.",
    "Karasikov et al., 2025": "Karasikov M, et al. Training state-of-the-art pathology foundation "
    "models with orders of magnitude less data. arXiv:2504.05186, 2025.",
    "Wilson, 1927": "Wilson EB. Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association, 1927.",
}


@dataclass(frozen=True)
class Methods:
    text: str
    references: tuple[str, ...]


def methods(contents: Contents, fit: Fit, test: SelfCheck | None, census: Census) -> Methods:
    own = fit.classifier.self_check()
    sentences = [
        *(_finding(contents) if contents.finds_objects else ()),
        *_model(contents, fit),
        *_labels(contents, own),
        *_accuracy(contents, own, test),
        *(_counts(census) if census.items else ()),
        *sample_warnings(contents),
    ]
    text = " ".join(sentences)
    return Methods(text, tuple(full for short, full in _REFERENCES.items() if short in text))


def _finding(contents: Contents) -> list[str]:
    marks = [mark for mark in contents.locating_marks if mark.is_object]
    boxed, removed = sum(m.made_by == "person" for m in marks), sum(m.rejected for m in marks)
    checked = counted(sum(field.checked for field in contents.fields), "field")
    taught = f", from {boxed} that a person boxed, {removed} removed, and {checked} checked whole"
    return [
        f"Objects were found in {counted(len(contents.fields), 'field')} by ridge regression on "
        "the patches of frozen DINOv2-S (Oquab et al., 2024)"
        + (", in a saved classifier." if contents.settings.classifier else f"{taught}."),
        "Each was cut out, and is an image in what follows; a field's objects are of one case.",
    ]


def _model(contents: Contents, fit: Fit) -> list[str]:
    classifier, fitted, settings = fit.classifier, fit.classifier.fitted, contents.settings
    name, head = Path(classifier.model).name, classifier.head or classifier.encoder.head
    network = MODELS[name].method if name in MODELS else f"the frozen network {name}"
    rule = HEADS[head].method if len(fitted.classes) > 1 else "likeness to the one class's examples"
    sentences = [
        f"Images were classified with Fewsight {VERSION}, using {network} "
        f"(fingerprint {fitted.fingerprint}) and {rule}."
    ]
    if (download := download_of(name)) and download.caution:
        sentences.append(download.caution)
    if settings.feature:
        sentences.append(f"Only the feature “{settings.feature}” was used.")
    if fitted.judges_slices and any(map(contents.slices_of, contents.asked)):
        sentences.append("Volumes were judged slice by slice, and each was given one answer.")
    regions = (settings.region, *(mark.region for mark in contents.marks.values()))
    if any(region.threshold is not None for region in regions):
        sentences.append("A person set the foreground's threshold for some or all images.")
    if classifier.region and classifier.region.box:
        sentences.append("Images were cropped to one common box.")
    if boxed := sum(
        mark.box != (0, 0, 1, 1) and not mark.is_object for mark in contents.marks.values()
    ):
        sentences.append(f"A box was drawn on {counted(boxed)}.")
    if settings.window:
        sentences.append(f"CT images were seen in a {settings.window} window.")
    if settings.side_matters is not None:
        same = "different" if settings.side_matters else "alike"
        sentences.append(f"An image and its mirror image were taken to be {same}.")
    if fitted.check.shortcut and fitted.check.shortcut_accepted:
        label = fitted.check.shortcut.label
        sentences.append(f"A mark at the edge of the “{label}” examples was accepted as real.")
    causes = [f"its probability was under {UNSURE_BELOW}"]
    causes += [f"“{fitted.cautions.must_not_miss}” could not be ruled out"] * bool(
        fitted.safety_net
    )
    causes += ["it rested on a mark at the picture's edge"] * fitted.check.cue_in_doubt
    causes += ["its class might differ only by side"] * bool(fitted.check.unclear_sides)
    return [
        *sentences,
        f"An answer was withheld if {', if '.join(causes)}, "
        "or if the image or its batch was unlike the examples.",
    ]


def _labels(contents: Contents, own: SelfCheck) -> list[str]:
    sizes = Counter(own.labels.tolist())
    classes = "; ".join(f"{row.label}, {sizes[n]}" for n, row in enumerate(own.per_class))
    kinds = ", ".join(f"{n} {ORIGINS[kind]}" for kind, n in Counter(own.origins).items())
    who = "A saved classifier was used, which had" if contents.settings.classifier else "It"
    sentences = [f"{who} learnt from {counted(len(own.labels), 'labelled image')} ({classes})."]
    sentences.append(f"Those labels were: {kinds}.")
    final = sum(m.teaches for m in contents.queries) - sum(
        m.role == "query" for m in contents.examples
    )
    if final:
        sentences.append(f"A further {counted(final, 'label')} replaced answers without teaching.")
    return sentences


def _accuracy(contents: Contents, own: SelfCheck, test: SelfCheck | None) -> list[str]:
    sentences = [_cases(contents, own)]
    if own.accuracy is not None:
        sentences.append(
            f"Accuracy on the examples was estimated by cross-validation over whole cases, from "
            f"{counted(int(own.tested.sum()), 'label')}"
            + ", allowing for suggested images being no fair sample" * ("blind" in own.rests_on)
            + "."
        )
    if test and test.tested.any():
        sentences.append(_test(contents, test))
    if len(own.per_class) == 1:
        return [*sentences, "With one class, no accuracy can be given."]
    if own.accuracy is None and not (test and test.accuracy is not None):
        return [*sentences, "There were too few separate cases to estimate its accuracy."]
    return [
        *sentences,
        "Accuracy is the mean of the classes' sensitivities, with a 95% interval (Wilson, 1927) "
        "that counts cases rather than images.",
    ]


def _test(contents: Contents, test: SelfCheck) -> str:
    count, scored = len(contents.tests), int(test.tested.sum())
    drawn = sum(bool(mark.label and mark.label.drawn) for mark in contents.tests)
    how = f", {'all' if drawn == count else drawn} drawn at random and labelled blind" * bool(drawn)
    others = f"; {count - scored} were not scored, for the reasons under Warnings" * (
        scored < count
    )
    return f"It was tested on {counted(count)} that never taught it{how}{others}."


def _cases(contents: Contents, own: SelfCheck) -> str:
    images, names = contents.images.values(), contents.case_names
    sources = ["file headers or tables"] * any(image.case_ids for image in images)
    pattern = contents.settings.patient_pattern
    sources += ["file names"] * any(case_ids(id_in_name(image.name, pattern)) for image in images)
    if contents.settings.classifier:
        return "A saved classifier holds no patient ids, so only its examples' copies were known."
    if not sources and contents.finds_objects:
        return "No patient or slide ids were available, so each field counted as a case."
    if not sources:
        return (
            "No patient or slide ids were available, so each image, with any copies of it, "
            "counted as a case; images of one patient may therefore be on both sides of a split."
        )
    lacking = sum(name is None for name in names.values())
    return (
        f"Images that shared an id from {' or '.join(sources)}, or were copies, formed one case; "
        f"the examples came from {counted(len(set(own.cases)), 'case')}"
        + f", and {counted(lacking)} had no id" * bool(lacking)
        + "."
    )


def _counts(census: Census) -> list[str]:
    first = f"Class shares were estimated for {counted(len(census.items))}"
    if census.has_one_kind:
        return ["There was one class, so every object found was counted as of it."]
    if not census.unlabelled:
        return [
            f"All {counted(len(census.items))} that were counted had a label, or were examples."
        ]
    if not census.sample:
        return [f"{first} from the model's probabilities, and were not checked on a sample."]
    groups = ["case"] * bool(census.by_case) + ["folder"] * (len(census.by_folder) > 1)
    offsets = f", with an offset for each {' and '.join(groups)}" * bool(groups)
    short = " That sample was too small for them to count as checked." * (not census.total.checked)
    return [
        f"{first} by Bayesian logistic recalibration of the model's probabilities on "
        f"{counted(len(census.sample))} that the software picked and a person labelled blind"
        f"{offsets}.{short} The 95% credible intervals are for the shares among "
        "these images, and do not cover the sampling of images from a patient."
    ]
