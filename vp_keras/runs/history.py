"""`metrics.csv`: a row for each validation."""

import csv
import io
from pathlib import Path

from vp_keras.files import write_text


class History:
    """The rows up to `step`. Later ones are from work that no checkpoint kept."""

    def __init__(self, path: Path, step: int) -> None:
        self.path = path
        lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
        self.rows: list[dict] = [row for row in csv.DictReader(lines) if int(row["step"]) <= step]

    def append(self, step: int, values: dict[str, float]) -> None:
        self.rows.append({"step": step} | values)
        text = io.StringIO()
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        write_text(self.path, text.getvalue())
