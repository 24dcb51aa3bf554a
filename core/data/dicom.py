"""DICOM, shown as a workstation would: modality LUT, then window, then inversion."""

import logging
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.filereader import read_file_meta_info
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi, pixel_array

from core.data import dicom_codecs
from core.data.decoded import Decoded, spaced_frames
from core.data.intensity import rescale, to_rgb
from core.data.limits import MAX_FILE_BYTES, check_limit, check_picture
from core.identity.case_ids import case_ids

dicom_codecs.register()
# pydicom's complaints quote header values, which may name the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").disabled = True


def read_dicom(path: Path, at_least: int | None = None) -> Decoded:
    _check_inflated_size(path)
    try:
        dataset = pydicom.dcmread(path, force=True)
        count = int(dataset.get("NumberOfFrames") or 1)
        width, height = int(dataset.get("Columns") or 0), int(dataset.get("Rows") or 0)
    except Exception:
        raise ValueError("its DICOM header is damaged") from None
    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        raise ValueError(
            "this DICOM file holds no picture: it is a report or plan, or is cut short"
        )
    check_picture(width, height, count)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    try:
        frames = _shown_frames(dataset, spaced_frames(count))
    except Exception:
        syntax = dataset.file_meta.TransferSyntaxUID.name
        raise ValueError(
            f"its DICOM pixels ({syntax}) are damaged or can't be decoded; export it uncompressed"
        ) from None
    return Decoded(
        frames,
        count,
        case_ids(dataset.get("PatientID")) or case_ids(series=dataset.get("SeriesInstanceUID")),
        format="DICOM",
    )


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a deflated file whole, so first count what it would come to."""
    with path.open("rb") as file:
        if uid.DeflatedExplicitVRLittleEndian.encode() not in file.read(1024):
            return
        file.seek(144 + read_file_meta_info(path).FileMetaInformationGroupLength)
        inflater, total = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while chunk := file.read(16_384):
            total += len(inflater.decompress(chunk))
            check_limit(total, MAX_FILE_BYTES, "bytes when unpacked")


def _shown_frames(dataset: pydicom.Dataset, indices: list[int]) -> list[np.ndarray]:
    frames = [pixel_array(dataset, index=index) for index in indices]
    colours = dataset.PhotometricInterpretation
    if colours == "PALETTE COLOR":
        return to_rgb([apply_color_lut(frame, dataset) for frame in frames])
    if dataset.SamplesPerPixel == 1:
        frames = [
            apply_modality_lut(
                frame, _frame_settings(dataset, i, "PixelValueTransformationSequence")
            )
            for frame, i in zip(frames, indices, strict=True)
        ]
        windows = [_frame_settings(dataset, i, "FrameVOILUTSequence") for i in indices]
        shown = [frame for frame in map(_windowed, frames, windows) if frame is not None]
        # A stale window must not blank the picture.
        if len(shown) == len(frames) and any(map(np.ptp, shown)):
            frames = shown
    return to_rgb(frames, invert=colours == "MONOCHROME1")


def _windowed(values: np.ndarray, window: Any) -> np.ndarray | None:
    if window.get("VOILUTSequence"):
        depth = window.VOILUTSequence[0].LUTDescriptor[2]
        return rescale(apply_voi(values.astype(np.int64), window), 0, 2**depth - 1)
    if window.get("WindowCenter") in (None, "") or not window.get("WindowWidth"):
        return None
    centre, width = (float(np.ravel(v)[0]) for v in (window.WindowCenter, window.WindowWidth))
    if window.get("VOILUTFunction") == "SIGMOID":
        return rescale(np.tanh(2 * (values - centre) / width), -1, 1)
    return rescale(values, centre - width / 2, centre + width / 2 - (width > 2))


def _frame_settings(dataset: pydicom.Dataset, index: int, keyword: str) -> Any:
    """Enhanced CT and MR keep these per frame or shared; classic files, at the top level."""
    own = dataset.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
    for group in [*own, *dataset.get("SharedFunctionalGroupsSequence", [])]:
        if group.get(keyword):
            return group.get(keyword)[0]
    return dataset
