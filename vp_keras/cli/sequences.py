"""A restorer's scores as text."""

from typing import Any

MOST_ROWS = 30
SHOWN = "delta_psnr", "delta_ssim", "luma_psnr", "psnr_std", "psnr_pvd"


def heading(scores: dict[str, Any]) -> str:
    protocol, videos = scores["protocol"], len(scores["sequences"])
    frames = protocol["clips"]
    scope = (
        f"{frames:,} whole frame{'s' * (frames > 1)} of {videos:,} {protocol['split']} "
        f"video{'s' * (videos > 1)}. Luma is {protocol['luma']}."
    )
    return " ".join([scope, *protocol["notes"]])


def sequence_rows(scores: dict[str, Any]) -> list[list[str]]:
    """A table with a row for each video, unless there is one or there are very many."""
    if not 1 < len(scores["sequences"]) <= MOST_ROWS:
        return []
    names = [name for name in SHOWN if name in scores["metrics"]] or list(scores["metrics"])
    rows = [["", "frames", *names]]
    for video, sequence in scores["sequences"].items():
        values = map(sequence["metrics"].get, names)
        cells = ("-" if value is None else f"{value:.5g}" for value in values)
        rows.append([video, f"{sequence['frames']:,}", *cells])
    return rows
