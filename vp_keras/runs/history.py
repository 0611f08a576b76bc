"""`metrics.csv`: a row for each validation."""

import csv
import io
from pathlib import Path

from vp_keras.files import write_text


class History:
    """The rows before `first_step`. Later ones are from work that no checkpoint kept."""

    def __init__(self, path: Path, first_step: int) -> None:
        self.path = path
        lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
        found = list(csv.DictReader(lines))
        self.rows: list[dict] = [row for row in found if int(row["step"]) < first_step]
        if self.rows != found:
            self._write()

    def has(self, step: int) -> bool:
        return any(int(row["step"]) == step for row in self.rows)

    def append(self, step: int, values: dict[str, float]) -> None:
        self.rows.append({"step": step} | values)
        self._write()

    def _write(self) -> None:
        text = io.StringIO()
        columns = list(dict.fromkeys(["step", *(column for row in self.rows for column in row)]))
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        write_text(self.path, text.getvalue())
