"""Models that read every frame of a clip."""

import numpy as np

from tests.serving import toy


def test_a_restorer_takes_no_horizon_and_only_so_many_pixels(tmp_path):
    toy.save(tmp_path / "toy" / "1", 1, toy.PICTURES | {"task": "restoration", "horizon": 0})
    with toy.serving(tmp_path / "toy", pixels=12) as client:
        fitting, over = (np.zeros((length, 3, 4, 1), "float32") for length in (8, 9))
        assert client.post(fitting).status == 200
        refusal = client.post(over)
        assert refusal.status == 413 and b"may have 8 frames, not 9" in refusal.body
        refusal = client.post(fitting, ":predict?horizon=2")
        assert refusal.status == 400 and b"takes no horizon or seed" in refusal.body
