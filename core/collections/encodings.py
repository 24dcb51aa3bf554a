"""Text that isn't Unicode: nothing is detected, so the assumption is stated and can be changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from core.collections.choices import Question, Report
from core.errors import InputError

# Windows saves tables in the first of each pair, and the names in a ZIP file in the second.
_CODE_PAGES = {
    ("cp1252", "cp850"): "Western European",
    ("cp1250", "cp852"): "Central European",
    ("cp1251", "cp866"): "Cyrillic",
    ("cp1253", "cp737"): "Greek",
    ("cp1254", "cp857"): "Turkish",
    ("cp1255", "cp862"): "Hebrew",
    ("cp1256", "cp720"): "Arabic",
    ("cp1257", "cp775"): "Baltic",
    ("cp874", "cp874"): "Thai",
    ("gbk", "gbk"): "Simplified Chinese",
    ("cp950", "cp950"): "Traditional Chinese",
    ("cp932", "cp932"): "Japanese",
    ("cp949", "cp949"): "Korean",
}


@dataclass(frozen=True)
class Encodings:
    tables: str = "cp1252"
    names: str = "cp850"

    @classmethod
    def of(cls, said: str | None) -> Encodings:
        """From one encoding for everything, or two, as in cp1251/cp866."""
        if said is None:
            return cls()
        tables, _, names = said.partition("/")
        chosen = cls(tables, names or tables)
        try:
            for encoding in (chosen.tables, chosen.names):
                b"text".decode(encoding, "replace")
        except (LookupError, ValueError) as error:
            known = ", ".join(_answers(both=False))
            raise InputError(f'There is no encoding "{said}". Choose from: {known}.') from error
        return chosen


def as_unicode(data: bytes) -> str | None:
    """None unless it is UTF-8, UTF-16 or UTF-32."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return None


def report_encoding(
    said: str | None, tables: Sequence[str], file_names: bool, report: Report
) -> None:
    """`tables` and `file_names` tell what wasn't Unicode."""
    if not tables and not file_names:
        return
    encodings = Encodings.of(said)
    used = {encodings.tables: list(tables)} if tables else {}
    if file_names:
        used.setdefault(encodings.names, []).append("file names")
    answers, current = _answers(both=bool(tables) and file_names), said or "/".join(used)
    answers.setdefault(current, "as you said")
    for encoding, subjects in used.items():
        advice = "" if said else " If names look garbled, choose another encoding (--encoding)."
        verb = "read as" if said else "assumed to be"
        report.notes.append(f"Not Unicode, and {verb} {encoding}: {', '.join(subjects)}.{advice}")
    prompt = "If names look garbled: in which language were they written?"
    report.questions.append(Question("encoding", prompt, answers, current, open=False))


def _answers(both: bool) -> dict[str, str]:
    answers = {}
    for (windows, dos), language in _CODE_PAGES.items():
        if windows == dos:
            answers[windows] = language
        elif both:
            answers[f"{windows}/{dos}"] = language
        else:
            answers |= {windows: f"{language} (Windows)", dos: f"{language} (DOS, ZIP files)"}
    return answers
