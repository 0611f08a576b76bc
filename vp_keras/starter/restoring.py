"""Drafting a recipe that learns to restore from the user's clean videos."""

from pathlib import Path

from vp_keras.starter.draft import Draft
from vp_keras.starter.sizing import Budget

VALIDATION_PIXELS = 2**20
MOST_VALIDATION_FRAMES = 32
LARGEST_CROP = 80


def open_pairs(path: Path, draft: Draft, limits: Budget) -> None:
    """Chooses how the videos are compressed, and opens them."""
    if "degraded" in draft.data:
        draft.data["degraded"] = Path(str(draft.data["degraded"])).expanduser()
        draft.choose("data.type", "yuv_pairs", "originals, beside their decoded copies")
    draft.choose("data.type", "compressed", "each clean video, beside itself after a codec")
    if draft.data["type"] == "compressed":
        draft.choose("data.codec", "hevc", "or h264: as the videos to restore are")
        draft.choose("data.qp", 37, "as in the videos to restore; higher is worse")
        draft.choose("data.loop_filters", True, "on in nearly all real video")
        draft.choose("data.b_frames", 4, "as encoders have by default")
    draft.choose("data.channels", 1, "restores luma and keeps the colour; 3 restores RGB")
    suggested = draft.start.get("data", {})
    crop = suggested.get("crop", [min(LARGEST_CROP, limits.side // 20 * 10)] * 2)
    draft.choose("data.crop", crop, "trains on parts; whole frames are restored")
    if "context" in suggested:
        draft.choose("data.context", suggested["context"], "frames in a training clip")
    draft.splits = draft.dataset().open()

    pairs = getattr(draft.splits.validation, "pairs", None)
    pixels = pairs[0].videos()[0][0].size if pairs else 1
    frames = max(2, min(MOST_VALIDATION_FRAMES, VALIDATION_PIXELS // pixels))
    counts = (f"{len(clips.spans):,} {name}" for name, clips in draft.splits.by_name().items())
    draft.findings.append(f"The videos are taken to be clean. Videos: {', '.join(counts)}.")
    draft.choose("train.validation_clips", frames, "whole frames")
    draft.choose("eval.metrics", ["delta_psnr", "delta_ssim"])
