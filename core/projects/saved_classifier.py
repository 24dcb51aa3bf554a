"""A project that answers from a colleague's saved classifier, and has no examples."""

from collections.abc import Collection
from pathlib import Path

from core.classifier_file import read_classifier
from core.data.atomic import replacing
from core.data.names import tidy
from core.errors import ModelError
from core.projects.pictures import name_for
from core.projects.records import Category, ProjectSettings, Record, new_id
from core.projects.store import Project


def project_for(path: Path, folder: Path, name: str, models: Collection[str]) -> Project:
    """A checkpoint is known by its file's name, among the `models` on offer."""
    saved = read_classifier(path, name)
    wanted = saved.model.replace("\\", "/").rsplit("/", 1)[-1]
    if (model := next((m for m in models if Path(m).name == wanted), None)) is None:
        raise ModelError(f"{name} needs the model {wanted}. Start Fewsight with it as --model.")
    content = path.read_bytes()
    settings = ProjectSettings(
        name=tidy(Path(name).stem),
        model=model,
        head=saved.head,
        region=saved.region,
        pages=saved.options.pages,
        window=saved.options.window,
        salt=new_id(),
        classifier=(stored := name_for(content, ".classifier")),
        classifier_finds_objects=saved.locator is not None,
    )
    cautions, shortcut = saved.fitted.cautions, saved.fitted.check.shortcut
    ids = {label: new_id() for label in saved.fitted.classes}
    settings = settings.but(
        accepted_shortcut=ids[shortcut.label] if shortcut and cautions.accept_shortcut else None,
        must_not_miss=ids.get(cautions.must_not_miss),
        sensitivity=cautions.sensitivity,
    )
    records: list[Record] = [Category(id=ids[c], order=n, name=str(c)) for n, c in enumerate(ids)]
    project = Project.create(folder, {r.key: r.model_dump_json() for r in [*records, settings]})
    try:
        with replacing(project.pictures.folder / stored) as draft:
            draft.write_bytes(content)
    except BaseException:
        project.delete()
        raise
    return project
