"""Projects of format 1, which 0.1.0 to 0.3.0 wrote: an item becomes an image and its one mark."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import numpy as np

from core.errors import StorageError
from core.projects import history
from core.projects.database import Database
from core.projects.descriptors import DescriptorFile
from core.projects.history import Texts

_SETUP = "setup"
_ORIGINS = {"example": "given", "query": "reviewed", "test": "test"}
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError)


def migrate_folder(database: Database, descriptors: DescriptorFile) -> None:
    """In one transaction, the undo history included."""
    with database.transaction():
        if database.pragma("user_version") != 1:  # another process has just done it
            return
        fingerprints = dict(database.run("SELECT model, value FROM fingerprints"))
        for model, fingerprint in fingerprints.items():
            descriptors.note_fingerprint(model, fingerprint)
        last = 0
        batch = "SELECT rowid, key, value FROM descriptors WHERE rowid > ? ORDER BY rowid LIMIT 999"
        while rows := database.run(batch, last):
            last = rows[-1][0]
            with suppress(ValueError, TypeError):
                found = {key: np.frombuffer(value, "<f4") for _, key, value in rows}
                descriptors.keep({descriptor_key(k, fingerprints): r for k, r in found.items()})
        records = dict(database.run("SELECT key, value FROM records"))
        steps = _steps(database, records.get(_SETUP))
        for table in ("descriptors", "fingerprints", "history"):
            database.run(f"DROP TABLE {table}")
        database.run("DELETE FROM records")
        database.run_many("INSERT INTO records VALUES (?, ?)", list(converted(records).items()))
        database.run(history.SCHEMA)
        database.run_many("INSERT INTO history VALUES (NULL, ?, ?, 0)", steps)
        database.run("PRAGMA user_version = 2")
    with suppress(StorageError):  # it only frees space
        database.run("VACUUM")


def manifest_records(manifest: dict[str, Any]) -> Texts:
    items: Texts = {str(item.get("id")): json.dumps(item) for item in manifest["items"]}
    return converted({_SETUP: json.dumps(manifest["setup"]), **items})


def descriptor_key(key: str, fingerprints: dict[str, str]) -> str:
    """Format 1 left the precision unsaid. It is taken to be a CPU's; a GPU encodes them again."""
    quantised = any(fingerprints.get(model, "?") in key for model in ("default", "thorough"))
    return f"{key} {'int8' if quantised else 'float32'}"


def converted(records: Texts) -> Texts:
    """A damaged record is carried over as it is, to be set aside and named."""
    texts: Texts = {}
    for key, text in records.items():
        own = "settings" if key == _SETUP else f"image:{key}"
        try:
            if text is None:
                texts |= {own: None, f"mark:{key}": None}
            else:
                fields = json.loads(text)
                found = _settings(fields) if key == _SETUP else _image_and_mark(key, fields)
                texts |= {name: json.dumps(record) for name, record in found.items()}
        except _DAMAGE:
            texts[own] = text
    return texts


def _steps(database: Database, setup: str | None) -> list[tuple[Any, ...]]:
    """Oldest first, from after the opening of a file or the last step that is damaged."""
    steps = []
    with suppress(*_DAMAGE):
        for description, text in database.run(
            "SELECT description, before FROM history ORDER BY step DESC"
        ):
            if description == "open a file":
                break
            before, gone = json.loads(text), {}
            if _SETUP in before:  # the step may have added classes, which were no records then
                gone, setup = dict.fromkeys(converted({_SETUP: setup})), before[_SETUP]
            steps.append((description, json.dumps(gone | converted(before))))
    return steps[::-1]


def _settings(setup: dict[str, Any]) -> dict[str, Any]:
    classes = [
        {"id": _class_id(name), "order": order, "name": name}
        for order, name in enumerate(setup.pop("classes"))
    ]
    return {"settings": setup} | {f"class:{fields['id']}": fields for fields in classes}


def _image_and_mark(key: str, item: dict[str, Any]) -> dict[str, Any]:
    shared = {"id": item["id"], "order": item["order"]}
    image = {name: item[name] for name in ("name", "content_id", "height", "width", "frames")}
    image["case_ids"] = [item["patient"]] if item["patient"] else []
    mark = {"image_id": item["id"], "role": item["role"], "region": item["region"]}
    if item["label"] is not None:
        mark["label"] = {"class_id": _class_id(item["label"]), "origin": _ORIGINS[item["role"]]}
        if (said := item["model_label"]) is not None:
            answer = {
                name: item[f"model_{name}"] for name in ("confidence", "unsure", "unfamiliar")
            }
            answer |= {"class_id": _class_id(said), "label": said}
            mark["label"] |= {"model_said": answer, "agreed": said == item["label"]}
    return {f"image:{key}": shared | image, f"mark:{key}": shared | mark}


def _class_id(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
