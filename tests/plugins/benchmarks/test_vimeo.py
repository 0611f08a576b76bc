from vpk_benchmarks.vimeo import Vimeo90K


def test_lists_saved_with_a_byte_order_mark_are_read(tmp_path):
    lists = {"train": ["00001/0001", "00001/0002", "00002/0001"], "test": ["00003/0001"]}
    for split, names in lists.items():
        (tmp_path / f"sep_{split}list.txt").write_text("\r\n".join(names), "utf-8-sig")
        for name in names:
            (tmp_path / "sequences" / name).mkdir(parents=True)
    splits = Vimeo90K(path=tmp_path).open()
    assert [len(clips) for clips in splits.by_name().values()] == [2, 1, 1]
