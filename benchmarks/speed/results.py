"""The rows measured so far, kept as lines of JSON. A name's last line counts."""

import json


class Results:
    def __init__(self, path):
        self.path = path
        lines = path.read_text().splitlines() if path and path.exists() else []
        self.rows = {row["name"]: row for row in map(json.loads, lines)}

    def get(self, name):
        return self.rows.get(name, {})

    def add(self, name, row):
        self.rows[name] = {"name": name, **row}
        if self.path:
            with self.path.open("a") as file:
                print(json.dumps(self.rows[name]), file=file)
