"""A project that answers from a colleague's saved classifier, and has no examples."""

from collections.abc import Collection
from pathlib import Path

from core.classifier_file import read_classifier
from core.data.atomic import replacing
from core.data.names import tidy
from core.errors import ModelError
from core.projects.pictures import name_for
from core.projects.records import ProjectSettings, new_id
from core.projects.store import Project, first_records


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
    )
    project = Project.create(folder, first_records(settings, map(str, saved.fitted.classes)))
    try:
        with replacing(project.pictures.folder / stored) as draft:
            draft.write_bytes(content)
    except BaseException:
        project.delete()
        raise
    return project
