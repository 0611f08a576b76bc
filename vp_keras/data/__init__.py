"""From users' files to batches: sources, then splits, then windows."""

from vp_keras.data.array_files import ArrayFile, shapes_in
from vp_keras.data.clock import Clock
from vp_keras.data.compressing import Compressing
from vp_keras.data.dataset import SPLITS, Clips, Dataset, GeneratedClips, Span, Splits
from vp_keras.data.footage import Footage, as_frame
from vp_keras.data.from_arrays import array_sources
from vp_keras.data.from_frames import Series, frame_source, series_of
from vp_keras.data.image_files import IMAGE_SUFFIXES, Frame, read_frame
from vp_keras.data.labelled import Catalogue, LabelledVideos, Share
from vp_keras.data.locations import cached_frames, listing
from vp_keras.data.pairs import Pair, PairDataset
from vp_keras.data.recordings import VIDEO_SUFFIXES, Recording
from vp_keras.data.sequences import Sequence, Windows
from vp_keras.data.splitting import Found, SequenceDataset
from vp_keras.data.stored import Stored, resized
from vp_keras.data.stratifying import Labelled
from vp_keras.data.tracks import padded_entities, with_centres
from vp_keras.data.transforms import Transform
from vp_keras.data.video_files import decoded
from vp_keras.data.viewing import Views

__all__ = [
    "IMAGE_SUFFIXES",
    "SPLITS",
    "VIDEO_SUFFIXES",
    "ArrayFile",
    "Catalogue",
    "Clips",
    "Clock",
    "Compressing",
    "Dataset",
    "Footage",
    "Found",
    "Frame",
    "GeneratedClips",
    "Labelled",
    "LabelledVideos",
    "Pair",
    "PairDataset",
    "Recording",
    "Sequence",
    "SequenceDataset",
    "Series",
    "Share",
    "Span",
    "Splits",
    "Stored",
    "Transform",
    "Views",
    "Windows",
    "array_sources",
    "as_frame",
    "cached_frames",
    "decoded",
    "frame_source",
    "listing",
    "padded_entities",
    "read_frame",
    "resized",
    "series_of",
    "shapes_in",
    "with_centres",
]
