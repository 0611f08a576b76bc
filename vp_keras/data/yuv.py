"""Frames as codecs hold them, so that luma never passes through RGB."""

import dataclasses
import re
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    import av

PLANAR = re.compile(r"yuv4\d\dp")
TAGS = "color_range", "colorspace", "color_primaries", "color_trc"
# The shares of red and blue in luma, by FFmpeg's number for a matrix. Any other is read as BT.601.
BT601 = 0.299, 0.114
MATRICES = {1: (0.2126, 0.0722), 4: (0.3, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}


def luma_weights(red: float, blue: float) -> np.ndarray:
    return np.array([red, 1 - red - blue, blue], "float32")


def luma(pictures: np.ndarray) -> np.ndarray:
    """Maps RGB `(..., 3)` on [0, 1] to BT.601's Y `(..., 1)`, from 16/255 to 235/255.

    Pictures of one channel are luma already.
    """
    if pictures.shape[-1] == 1:
        return pictures
    return (16 + 219 * pictures @ luma_weights(*BT601)[:, None]) / 255


@dataclasses.dataclass(frozen=True)
class Yuv:
    """One frame's planes: Y and, unless it is grey, U and V.

    Args:
        format: FFmpeg's name for the layout, such as `yuv420p10le`.
        tags: What the numbers mean: range, matrix, primaries and transfer curve.
    """

    planes: list[np.ndarray]
    format: str
    tags: dict[str, int]

    @classmethod
    def of(
        cls,
        frame: "av.VideoFrame",
        chroma: str | None = None,
        shrink: float = 1,
        most_bits: int = 12,
    ) -> Self:
        """Takes planar YUV as it is. RGB becomes BT.601 of limited range.

        Args:
            chroma: Such as `420`. Default: the frame's own, or `444` if it is not planar YUV.
            shrink: Divides both sides.
            most_bits: 10 or 12. Deeper frames are rounded to it.
        """
        from av.video.reformatter import ColorRange

        stored, bits = frame.format, frame.format.components[0].bits
        name, grey = stored.name.replace("yuvj", "yuv"), stored.name.startswith(("gray", "ya"))
        tags = {tag: int(getattr(frame, tag)) for tag in TAGS}
        if stored.is_rgb or stored.has_palette:
            tags |= {"color_range": ColorRange.MPEG, "colorspace": 6}
        elif name != stored.name or (grey and not frame.color_range):
            tags["color_range"] = ColorRange.JPEG
        own = PLANAR.match(name)
        depth = "" if bits <= 8 else "10le" if min(bits, most_bits) <= 10 else "12le"
        name = f"yuv{chroma}p" if chroma else "gray" if grey else own[0] if own else "yuv444p"
        name += depth
        if shrink != 1 or name != stored.name.replace("yuvj", "yuv"):
            frame = frame.reformat(
                max(1, round(frame.width / shrink)),
                max(1, round(frame.height / shrink)),
                name,
                dst_colorspace="ITU601" if stored.is_rgb or stored.has_palette else None,
                dst_color_range=tags["color_range"],
                interpolation=_exact(),
            )
        return cls([plane.copy() for plane in _planes(frame)], name, tags)

    @property
    def size(self) -> tuple[int, int]:
        return self.planes[0].shape

    @property
    def bits(self) -> int:
        import av

        return av.VideoFormat(self.format).components[0].bits

    @property
    def peak(self) -> int:
        """What stands for 8-bit 255. Deeper video has more bits below, as codecs count them."""
        return 255 << (self.bits - 8)

    def frame(self) -> "av.VideoFrame":
        import av

        frame = av.VideoFrame(self.size[1], self.size[0], self.format)
        for target, plane in zip(_planes(frame), self.planes, strict=True):
            target[...] = plane
        for tag, value in self.tags.items():
            setattr(frame, tag, value)
        return frame

    def even(self) -> Self:
        """Drops an odd last row or column of 4:2:0, which encoders do not take."""
        height, width = (side // 2 for side in self.size)
        y, *chroma = self.planes
        planes = [y[: 2 * height, : 2 * width], *(plane[:height, :width] for plane in chroma)]
        return dataclasses.replace(self, planes=planes)

    def pixels(self, channels: int) -> np.ndarray:
        """Returns Y as stored, or RGB: `(H, W, C)` of uint8, or of uint16 for more than 8 bits."""
        if channels == 3:
            layout = "rgb24" if self.bits == 8 else "rgb48le"
            return self.frame().reformat(format=layout, interpolation=_exact()).to_ndarray()
        y = self.planes[0][..., None]
        if self.bits == 8:
            return y
        return np.rint(np.minimum(y, self.peak) * (65535 / self.peak)).astype("uint16")

    def changed(self, change: np.ndarray) -> Self:
        """Adds a change of `pixels`, on their scale of 0 to 1. A change of luma leaves U and V.

        Adding the change, where converting the result back would not, keeps what RGB cannot hold.
        """
        from av.video.reformatter import ColorRange

        if change.shape[-1] == 1:
            changes = [self.peak * change[..., 0]]
        else:
            red, blue = MATRICES.get(self.tags["colorspace"], BT601)
            full, scale = self.tags["color_range"] == ColorRange.JPEG, self.peak / 255
            spans = (255, 255) if full else (219, 224)
            y = change @ luma_weights(red, blue)
            u, v = (change[..., 2] - y) / (2 - 2 * blue), (change[..., 0] - y) / (2 - 2 * red)
            changes = [scale * spans[0] * y, scale * spans[1] * u, scale * spans[1] * v]
        planes, most = list(self.planes), 2**self.bits - 1
        for index, (plane, added) in enumerate(zip(self.planes, changes, strict=False)):
            total = plane + _pooled(added, plane.shape)
            planes[index] = np.rint(total).clip(0, most).astype(plane.dtype)
        return dataclasses.replace(self, planes=planes)


def _exact() -> int:
    from av.video.reformatter import Interpolation

    return (
        Interpolation.BICUBIC
        | Interpolation.ACCURATE_RND
        | Interpolation.FULL_CHR_H_INT
        | Interpolation.FULL_CHR_H_INP
    )


def _planes(frame: Any) -> list[np.ndarray]:
    """Views of a planar frame's memory, without the padding of its rows."""
    dtype = np.dtype("uint8" if frame.format.components[0].bits == 8 else "<u2")
    return [
        np.ndarray((p.height, p.width), dtype, p, strides=(p.line_size, dtype.itemsize))
        for p in frame.planes
    ]


def _pooled(plane: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Averages the pixels that share a sample of chroma."""
    if plane.shape == size:
        return plane
    down, across = (-(-side // fewer) for side, fewer in zip(plane.shape, size, strict=True))
    margins = (0, down * size[0] - plane.shape[0]), (0, across * size[1] - plane.shape[1])
    return np.pad(plane, margins, "edge").reshape(size[0], down, size[1], across).mean((1, 3))
