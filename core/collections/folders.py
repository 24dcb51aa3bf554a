"""Classes from the names of folders."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import takewhile

from core.collections.choices import Question, Report, pick
from core.collections.wording import (
    are_cases,
    are_containers,
    are_counters,
    are_occasions,
    could_be_classes,
    could_be_ids,
    describe_classes,
    is_container,
    split_of,
)
from core.data.entry import Entry
from core.data.names import name_key, tidy

LAST = "last"


class FolderLevels:
    """The folder that each image has at each level, and which level is most likely the class."""

    def __init__(self, images: list[Entry]) -> None:
        self._images = images
        parts_of = cache(lambda folder: tuple(filter(None, map(tidy, folder.split("/")))))
        self._folders = [parts_of(image.name.rpartition("/")[0]) for image in images]
        self._distinct = set(self._folders)
        depth = max(map(len, self._folders), default=0)
        self._levels = [str(number) for number in range(1, max(depth, 1) + 1)]
        if len({len(parts) for parts in self._distinct if parts}) > 1:
            self._levels.append(LAST)
        self._names = {level: self._names_at(level) for level in self._levels}
        self._first = self._first_that_differs(depth)
        self.likeliest, self._in_doubt = self._judge()

    @property
    def has_classes(self) -> bool:
        return could_be_classes(self._names[self.likeliest])

    @property
    def rivals_a_table(self) -> bool:
        names = self._names[self.likeliest]
        return self.has_classes and not are_occasions(names) and not could_be_ids(names)

    def labels(self, level: str) -> list[str | None]:
        return [_folder_at(parts, level) for parts in self._folders]

    def classes_by_name(self) -> dict[str, str | None]:
        names = (image.name for image in self._images)
        return dict(zip(names, self.labels(self.likeliest), strict=True))

    def label(self, said: str | None, report: Report) -> list[Entry]:
        offered = [n for n in self._levels if len(self._names[n]) > 1 or n == self.likeliest]
        level = self.likeliest if said is None else pick("folder level", said, offered)
        plausible = {n for n in offered if could_be_classes(self._names[n])} - {LAST}
        if self._in_doubt or said or plausible - {level}:
            answers = {n: describe_classes(self.labels(n)) for n in offered}
            is_open = self._in_doubt and said is None
            prompt = "Which folders name the classes?"
            report.questions.append(Question("level", prompt, answers, level, is_open))
        containers = set(filter(is_container, self._names[level]))
        strays = containers if len(self._names[level] - containers) > 1 else set()
        labelled = []
        for image, label in zip(self._images, self.labels(level), strict=True):
            if label in strays:
                report.skip(image.name, f'"{label}" is not taken for a class; if it is, rename it')
            elif label:
                labelled.append(replace(image, label=label))
            else:
                report.skip(image.name, "it is not inside a class folder")
        return labelled

    def _names_at(self, level: str) -> set[str]:
        names = filter(None, {_folder_at(parts, level) for parts in self._distinct})
        return set({name_key(name): name for name in names}.values())

    def _first_that_differs(self, depth: int) -> str:
        for level in map(str, range(1, depth)):
            if len(self._names[level]) > 1 and not are_containers(self._names[level]):
                return level
        return str(max(depth, 1))

    def _judge(self) -> tuple[str, bool]:
        """The likeliest level, and whether another reading is too likely to pass over."""
        first, names = self._first, self._names[self._first]
        if len(names) < 2:
            return first, False
        if are_containers(names):
            return first, True
        deeper = [
            level
            for level in self._levels[self._levels.index(first) + 1 :]
            if could_be_classes(self._below_first(level))
        ]
        # A level that mixes splits with other names is one at which the depths differ.
        deeper.sort(key=lambda level: any(map(split_of, self._names[level])))
        recurring = [level for level in deeper if self._recurs(level)]
        if deeper and (are_cases(names) or any(is_container(n) or split_of(n) for n in names)):
            return (recurring or deeper)[0], True
        if not (are_occasions(names) or could_be_ids(names)):
            recurring = [level for level in recurring if not self._subdivides_a_class(level)]
        if recurring:
            worded = (level for level in recurring if not could_be_ids(self._below_first(level)))
            return next(worded, first), True
        return first, False

    def _subdivides_a_class(self, level: str) -> bool:
        """Numbered cases and occasions recur in every class, and so does all that they hold."""
        down_to_it = self._levels[
            self._levels.index(self._first) + 1 : self._levels.index(level) + 1
        ]
        return any(
            names and (are_cases(names) or are_counters(names) or are_occasions(names))
            for names in map(self._below_first, down_to_it)
        )

    def _below_first(self, level: str) -> set[str]:
        deep = (parts for parts in self._distinct if len(parts) > int(self._first))
        return set(filter(None, (_folder_at(parts, level) for parts in deep)))

    def _recurs(self, level: str) -> bool:
        """Whether a name at this level lies under several folders of the first, as classes do."""
        parents = defaultdict(set)
        for parts in self._distinct:
            name, parent = _folder_at(parts, level), _folder_at(parts, self._first)
            if name and parent and not is_container(name):
                parents[name_key(name)].add(name_key(parent))
        return any(len(found) > 1 for found in parents.values())


def shared_depth(images: list[Entry]) -> int:
    """How many folders wrap them all."""
    levels = zip(*{tuple(image.name.split("/")[:-1]) for image in images}, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _folder_at(parts: tuple[str, ...], level: str) -> str | None:
    depth = len(parts) if level == LAST else int(level)
    return parts[depth - 1] if 0 < depth <= len(parts) else None
