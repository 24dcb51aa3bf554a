"""Ready-made projects: the shipped ones, publishers' sets that download on request, and folders."""

import json
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from core.assets import ASSETS
from core.collections.collection import at_most, open_collection
from core.data.entry import Entry
from demo.work.downloads import Download, Files, Report

_EXAMPLES_PER_CLASS, _MOST_QUERIES = 5, 48

Split = tuple[list[Entry], list[Entry]]  # examples, and images to classify


@dataclass(frozen=True)
class ExampleSet:
    title: str
    origin: str
    source: Callable[[Path, Report], Path]  # given a scratch folder, where its class folders are
    extra_queries: Path | None = None
    download: str = ""  # its size, if it is fetched
    cover: tuple[Path, ...] = ()  # one image of each class, for the shipped sets
    of_fields: bool = False
    boxes: Path | None = None  # round a few of the fields' objects
    for_lesson: bool = False  # all of it teaches, and the first screen leaves it out

    @contextmanager
    def open(self, scratch: Path, report: Report) -> Iterator[Split]:
        folder = self.source(scratch, report)
        with open_collection(folder, labelled=not self.of_fields) as collection:
            if self.of_fields:
                named = ((e, e.path.relative_to(folder).as_posix()) for e in collection.entries)
                yield [], [replace(entry, name=name) for entry, name in named]
                return
            entries = random.Random(0).sample(collection.entries, len(collection.entries))
            examples = entries if self.for_lesson else at_most(entries, _EXAMPLES_PER_CLASS)
            taught = set(examples)
            queries = [entry for entry in entries if entry not in taught][:_MOST_QUERIES]
            extra = sorted(self.extra_queries.glob("*")) if self.extra_queries else []
            queries[3:3] = [Entry(path.name, path) for path in extra]
            yield (
                sorted(examples, key=lambda e: e.name),
                [replace(e, name=Path(e.name).name) for e in queries],
            )


_MEDMNIST = "https://zenodo.org/records/10519652/files/{}.npz?download=1"
PUBLISHED = {
    "malaria": ExampleSet(
        "Malaria cells",
        "Rajaraman et al. 2018, U.S. National Library of Medicine.",
        Download(
            "https://data.lhncbc.nlm.nih.gov/public/Malaria/cell_images.zip",
            "sha256:0a949556b2414159b5100192609805376654c4266d8d187be9b1922fad43c668",
        ),
        download="353 MB",
    ),
    "smears": ExampleSet(
        "Blood smears, to count",
        "Aslan's blood cell detection set, MIT. Box about five red cells, and it finds the rest.",
        Files(
            "https://raw.githubusercontent.com/draaslan/blood-cell-detection-dataset/"
            "4635fd9b66bbc49f0e4e6224f222478cef66a5e8/images/",
            ASSETS / "blood-smears.txt",
        ),
        download="2 MB",
        of_fields=True,
    ),
    "colorectal": ExampleSet(
        "Colorectal tissue",
        "Kather et al. 2016, CC BY 4.0.",
        Download(
            "https://zenodo.org/record/53169/files/Kather_texture_2016_image_tiles_5000.zip",
            "sha256:936d0b95ae0f04f1f7b18a2b7e8c55776c3e887d102f645bcee752d1a6626a32",
        ),
        download="258 MB",
    ),
    "breast": ExampleSet(
        "Breast ultrasound",
        "BreastMNIST (Yang et al. 2023), from Al-Dhabyani et al. 2020, CC BY 4.0.",
        Download(
            _MEDMNIST.format("breastmnist_224"),
            "md5:b56378a6eefa9fed602bb16d192d4c8b",
            ("malignant", "normal or benign"),
        ),
        download="tens of MB",
    ),
    "pneumonia": ExampleSet(
        "Chest X-rays",
        "PneumoniaMNIST (Yang et al. 2023), from Kermany et al. 2018, CC BY 4.0.",
        Download(
            _MEDMNIST.format("pneumoniamnist_128"),
            "md5:05b46931834c231683c68f40c47b2971",
            ("normal", "pneumonia"),
        ),
        download="tens of MB",
    ),
}


@cache
def example_sets(folders: tuple[Path, ...], downloads: bool) -> dict[str, ExampleSet]:
    shipped = ASSETS / "examples"
    sets = {
        key: ExampleSet(
            about["title"],
            about["origin"],
            partial(_at, shipped / key),
            shipped / (f"{key}-new" if "for_lesson" in about else "strangers"),
            for_lesson="for_lesson" in about,
            cover=tuple(min(folder.iterdir()) for folder in sorted((shipped / key).iterdir())),
        )
        for key, about in json.loads((shipped / "sets.json").read_text("utf-8")).items()
    }
    sets["smear"] = ExampleSet(
        "Synthetic smears, to count",
        "Drawn by a program: fields of cells, with a few boxed. Not real smears.",
        partial(_at, ASSETS / "smears"),
        cover=tuple(sorted(ASSETS.glob("smears/*/*.jpg"))[:3]),
        of_fields=True,
        boxes=ASSETS / "smears" / "boxes.csv",
    )
    for number, folder in enumerate(folders):
        sets[f"folder{number}"] = ExampleSet(
            folder.resolve().name, "A folder on this computer.", partial(_at, folder)
        )
    return sets | (PUBLISHED if downloads else {})


def _at(folder: Path, scratch: Path, report: Report) -> Path:
    return folder
