"""One file, or one DICOM series, as a project keeps it: its pictures and its record."""

from dataclasses import replace

import numpy as np

from core.data.bare_jpeg import bare_jpeg
from core.data.decoded import Decoded
from core.data.entry import Entry
from core.data.reading import decoding, read_slices
from core.data.sample import WORKING_SIDE, Sample, has_full_size, shrink
from core.identity.case_ids import salted
from core.projects.pictures import name_for, png_of
from core.projects.records import FileFacts, Image, new_id
from core.projects.staging import Staging


def store_entry(entry: Entry, staging: Staging, salt: str) -> tuple[Image, Decoded]:
    """Its record, and what the reader said of it, without the pixels."""

    def keep(sample: Sample) -> str:
        staging.put(f"{sample.content_id}.png", png_of(sample.frames))
        return sample.content_id

    def keep_still(pixels: np.ndarray) -> str:
        return keep(Sample.of(Decoded([pixels])))

    full = None
    with decoding(entry.stored, entry.options, WORKING_SIDE) as decoded:
        sample = Sample.of(decoded)
        if has_full_size(sample.size, sample.frame_count):
            content, suffix = (
                (bare_jpeg(entry.path.read_bytes()), ".full.jpg")
                if decoded.format in ("JPEG", "MPO")
                else (png_of(decoded.frames[0][None]), ".full.png")
            )
            full = staging.put(name_for(content, suffix), content)
        channels = [keep_still(np.dstack([shrink(c, WORKING_SIDE)] * 3)) for c in decoded.channels]
        decoded = replace(decoded, frames=[], channels=[])
    slices = read_slices(entry.stored, entry.options) if decoded.kind == "stack" else ()
    image = Image(
        id=new_id(),
        order=0,
        name=entry.name.encode(errors="replace").decode(),
        content_id=keep(sample),
        height=sample.size[0],
        width=sample.size[1],
        frames=sample.frame_count,
        case_ids=tuple(sorted(salted(sample.case_ids | entry.case_ids, salt))),
        full=full,
        slices=tuple(map(keep_still, slices)),
        volumes=decoded.volume_count,
        channels=tuple(channels),
        file=FileFacts(
            size=sum(path.stat().st_size for path in entry.files),
            format=decoded.format,
            device=min(salted([decoded.device_id], salt)) if decoded.device_id else None,
        ),
    )
    return image, decoded
