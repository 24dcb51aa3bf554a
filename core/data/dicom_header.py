"""What a DICOM header says about its pictures. No identifier leaves here unhashed."""

from contextlib import suppress
from typing import Any

import numpy as np
from pydicom import Dataset

from core.data.decoded import Decoded, digest_of
from core.identity.case_ids import case_ids

_CROSS_SECTIONAL = ("CT", "MR", "PT", "NM", "OPT")
_STACKED = ("CT", "MR", "PT", "OPT", "MG", "SEG", "RTDOSE")
_MOVING = ("US", "IVUS", "XA", "RF", "ES")
_TIMING = ("FrameTime", "FrameTimeVector", "CineRate", "RecommendedDisplayFrameRate")
_SAME_PLACE_DECIMALS = 3


def describe(dataset: Dataset, count: int) -> Decoded:
    is_slice = (
        count == 1
        and dataset.get("Modality") in _CROSS_SECTIONAL
        and "LOCALIZER" not in (dataset.get("ImageType") or ())
    )
    position = _position(dataset, 0) if is_slice else None
    series = dataset.get("SeriesInstanceUID")
    return Decoded(
        [],
        case_ids=case_ids(dataset.get("PatientID")) or case_ids(series=series),
        format="DICOM",
        is_ct=_is_hounsfield(dataset),
        device_id=digest_of(dataset.get("Manufacturer"), dataset.get("ManufacturerModelName")),
        series_id="" if position is None else digest_of(series),
        position=position,
    )


def frame_axis(dataset: Dataset, count: int) -> tuple[str, list[int]]:
    """Z, T, or Q where the file doesn't say; and the order in which to show the frames."""
    stored, modality = list(range(count)), dataset.get("Modality")
    if count > 1 and len(dataset.get("PerFrameFunctionalGroupsSequence") or ()) == count:
        places = [place for index in stored if (place := _position(dataset, index)) is not None]
        distinct = len(set(np.round(places, _SAME_PLACE_DECIMALS)))
        if distinct == count:
            ordered = places in (sorted(places), sorted(places, reverse=True))
            return "Z", stored if ordered else sorted(stored, key=places.__getitem__)
        if len(places) == count:
            return "T" if distinct == 1 else "Z", stored
    if modality in _MOVING or any(dataset.get(keyword) for keyword in _TIMING):
        return "T", stored
    return "Z" if modality in _STACKED or "SliceVector" in dataset else "Q", stored


def frame_settings(dataset: Dataset, index: int, keyword: str) -> Any:
    """Enhanced CT and MR keep these per frame or shared; classic files, at the top level."""
    own = dataset.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
    for group in [*own, *dataset.get("SharedFunctionalGroupsSequence", [])]:
        if group.get(keyword):
            return group.get(keyword)[0]
    return dataset


def _position(dataset: Dataset, index: int) -> float | None:
    with suppress(AttributeError, TypeError, ValueError):  # absent or malformed
        corner = frame_settings(dataset, index, "PlanePositionSequence").ImagePositionPatient
        plane = frame_settings(dataset, index, "PlaneOrientationSequence").ImageOrientationPatient
        normal = np.cross(*np.array(plane, float).reshape(2, 3))
        position = float(normal @ np.array(corner, float))
        if normal.any() and np.isfinite(position):
            return position
    return None


def _is_hounsfield(dataset: Dataset) -> bool:
    """Screenshots and derived maps are filed under CT too."""
    scale = frame_settings(dataset, 0, "PixelValueTransformationSequence")
    return (
        dataset.get("Modality") == "CT"
        and dataset.get("SamplesPerPixel") == 1
        and (dataset.get("BitsStored") or 0) > 8
        and (scale.get("RescaleType") or "HU").upper().startswith(("HU", "HOUNSFIELD", "US"))
    )
