from docs.reference.generate import FOLDER, pages


def test_the_reference_says_what_the_code_does():
    stored = {file.name: file.read_text(encoding="utf-8") for file in FOLDER.glob("*.md")}
    stale = sorted({name for name, _ in stored.items() ^ pages().items()})
    assert not stale, "Run `make reference`."
