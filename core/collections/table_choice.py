"""Which tables, and which of their columns, give the labels."""

from collections.abc import Sequence

from core.collections.choices import NONE, Choices, Question, Report, pick
from core.collections.folders import FolderLevels
from core.collections.headings import may_identify
from core.collections.label_columns import ONE_HOT, Standing, same_classes
from core.collections.label_table import LabelTable
from core.collections.table_labels import Source, labels_of, verdict
from core.collections.wording import describe_classes
from core.data.names import name_key
from core.errors import InputError

ALL = "all"


def choose_sources(
    tables: list[LabelTable],
    folders: FolderLevels,
    choices: Choices,
    report: Report,
    *,
    encoding_in_doubt: bool,
) -> list[Source]:
    """The tables and columns to label by; none means the folders."""
    usable = [table for table in tables if table.columns and not table.aside]
    likeliest = _likeliest(usable, choices.column if choices.table is None else None)
    assumed, in_doubt = _assume(tables, likeliest, folders, choices)
    options = {table.name: [table] for table in tables if table.columns}
    if len(likeliest) > 1:
        options = {ALL: likeliest} | options
    options[NONE] = []
    said = _said_table(choices, tables, list(options))
    current = said or assumed
    if said is None and current == NONE and not folders.has_classes and not encoding_in_doubt:
        _refuse(tables)
    has_choice = len(usable) > 1 or (usable and folders.rivals_a_table)
    if in_doubt or has_choice or (said and tables):
        answers = {value: _describe(option, folders) for value, option in options.items()}
        problems = "".join(f"{t.name} can't be used: {t.problem}. " for t in tables if t.problem)
        prompt = f"{problems}Where should the classes come from?"
        report.questions.append(Question("table", prompt, answers, current, in_doubt and not said))
    if current == NONE:
        if choices.column is not None and said is None:
            pick("column", choices.column, [])
        return []
    return _choose_columns(options[current], choices.column, report)


def _said_table(choices: Choices, tables: list[LabelTable], values: list[str]) -> str | None:
    if choices.table is None:
        return NONE if choices.level is not None and choices.column is None else None
    names = [table.name for table in tables]
    namesakes = [name for name in names if name.endswith(f"/{choices.table}")]
    said = namesakes[0] if len(namesakes) == 1 and choices.table not in names else choices.table
    if unusable := next((t for t in tables if t.name == said and not t.columns), None):
        cause = unusable.problem or unusable.aside
        raise InputError(f"{said} can't be used: {cause}. Choose from: {', '.join(values)}.")
    return pick("table", said, values)


def _likeliest(usable: list[LabelTable], column: str | None) -> list[LabelTable]:
    if column is not None and usable:
        heading = pick("column", column, dict.fromkeys(h for t in usable for h in t.columns))
        return [table for table in usable if heading in table.columns]
    best = max((table.standing for table in usable), default=None)
    return [table for table in usable if table.standing == best]


def _assume(
    tables: list[LabelTable], likeliest: list[LabelTable], folders: FolderLevels, choices: Choices
) -> tuple[str, bool]:
    """The answer to take if none is said, and whether that would be a guess."""
    if not likeliest:
        return NONE, any(table.problem for table in tables)
    largest = max(likeliest, key=lambda table: len(table.rows_of))
    if _contradict([_source(table, choices.column) for table in likeliest]):
        return largest.name, True
    assumed = ALL if len(likeliest) > 1 else largest.name
    if choices.column is not None:
        return assumed, False
    if largest.standing < Standing.EVIDENT and folders.rivals_a_table:
        if any(_repeats_folders(largest, heading, folders) for heading in largest.columns):
            return NONE, False
        return assumed if largest.standing is Standing.PLAUSIBLE else NONE, True
    covered = len({image for table in likeliest for image in table.rows_of})
    passed_over = (t for t in tables if t.standing is Standing.PLAUSIBLE and not t.aside)
    return assumed, any(len(table.rows_of) > covered for table in passed_over)


def _source(table: LabelTable, column: str | None = None) -> Source:
    said = (h for h in table.columns if column is not None and name_key(h) == name_key(column))
    return Source(
        table, column if column in table.columns else next(said, next(iter(table.columns)))
    )


def _contradict(sources: list[Source]) -> bool:
    stated: dict[str, str] = {}
    for source in sources if len(sources) > 1 else ():
        for image, label in labels_of([source]).items():
            if stated.setdefault(image, name_key(label)) != name_key(label):
                return True
    return False


def _repeats_folders(table: LabelTable, heading: str, folders: FolderLevels) -> bool:
    classes = folders.classes_by_name()
    stated = {image: verdict(table.findings(image, heading))[0] for image in table.rows_of}
    values = list(stated.values())
    return len(set(values)) > 1 and same_classes(values, [classes[image] for image in stated])


def _refuse(tables: list[LabelTable]) -> None:
    if causes := "".join(f"{t.name} can't be used: {t.problem or t.aside}. " for t in tables):
        raise InputError(
            f"{causes}A table of labels needs a column of the images' names and a column of their "
            "classes, such as columns called file and label. To go by folders, say --table none."
        )


def _describe(tables: list[LabelTable], folders: FolderLevels) -> str:
    if tables:
        return _classes([_source(table) for table in tables])
    return f"the folders' names: {describe_classes(folders.labels(folders.likeliest))}"


def _classes(sources: Sequence[Source]) -> str:
    labels = labels_of(sources).values()
    # A column that isn't much like labels may hold people's names, unless it has very few values.
    least = Standing.POSSIBLE if len(set(labels)) <= 3 else Standing.PLAUSIBLE
    show = all(
        table.columns[heading].standing >= least
        and table.has_headings
        and not may_identify(heading)
        for table, heading in sources
    )
    return describe_classes(labels, show=show)


def _choose_columns(tables: list[LabelTable], said: str | None, report: Report) -> list[Source]:
    headings = dict.fromkeys(heading for table in tables for heading in table.columns)
    if said is not None:
        said = pick("column", said, headings)
    sources = [_source(table, said) for table in tables if said is None or said in table.columns]
    current = sources[0].heading
    by_heading = {h: [Source(t, h) for t in tables if h in t.columns] for h in headings}
    in_use = {source.heading for source in sources}
    likely = [
        heading
        for heading, found in by_heading.items()
        if any(table.columns[heading].standing > Standing.UNLIKELY for table, _ in found)
    ]
    in_doubt = any(map(_column_in_doubt, tables))
    if in_doubt or set(likely) - in_use:
        offered = dict.fromkeys([*likely, current]) if likely else headings
        answers = {heading: _classes(by_heading[heading]) for heading in offered}
        prompt = "Which column of the table holds the classes?"
        report.questions.append(Question("column", prompt, answers, current, in_doubt and not said))
    for table, heading in sources:
        origin = "the 0/1 columns" if heading == ONE_HOT else f'the column "{heading}"'
        report.notes.append(f"The labels are from {origin} of {table.name}.")
    return sources


def _column_in_doubt(table: LabelTable) -> bool:
    first, *rivals = (c.findings for c in table.columns.values() if c.standing == table.standing)
    if table.standing < Standing.PLAUSIBLE or not table.has_headings:
        return True
    return not all(same_classes(first, rival) for rival in rivals)
