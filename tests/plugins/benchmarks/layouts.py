"""Small files laid out as each standard set is. A frame's shade tells which frame it is."""

import io
import struct
import zlib

import h5py
import numpy as np
import tensorflow as tf
from PIL import Image


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, "uint8")).save(path, quality=100, subsampling=0)


def flat(colour, height=8, width=8):
    return np.full((height, width, 3), colour, "uint8")


def shades(clip, scale=255):
    return np.rint(scale * clip["frames"][:, 0, 0, 0]).astype(int).tolist()


def firsts(splits, scale=255):
    """The shade of each clip's first frame."""
    return {
        name: [shades(clips[index], scale)[0] for index in range(len(clips))]
        for name, clips in splits.by_name().items()
    }


def bair_frames(number):
    return np.random.default_rng(number).integers(0, 256, (30, 64, 64, 3), "uint8")


def write_trajectories(path, numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for number in numbers:
            example = tf.train.Example()
            stored = example.features.feature
            for i, frame in enumerate(bair_frames(number)):
                stored[f"{i}/image_aux1/encoded"].bytes_list.value.append(frame.tobytes())
                stored[f"{i}/image_main/encoded"].bytes_list.value.append((~frame).tobytes())
                stored[f"{i}/action"].float_list.value.extend([number, i, 0.5, -1])
                stored[f"{i}/endeffector_pos"].float_list.value.extend([number, -i, 2])
            writer.write(example.SerializeToString())


def bair(folder):
    write_trajectories(folder / "train/traj_0_to_255.tfrecords", [0, 1])
    write_trajectories(folder / "train/traj_256_to_511.tfrecords", [2])
    write_trajectories(folder / "train/traj_512_to_767.tfrecords", [3])
    write_trajectories(folder / "test/traj_0_to_255.tfrecords", [4, 5])
    return folder


def write_hickles(folder, part, first, names, version=2):
    """As hickle 2 (PredNet's), 4 and 5 lay out an array and a list of strings."""
    folder.mkdir(parents=True, exist_ok=True)
    key = "data_0" if version < 4 else "data"
    with h5py.File(folder / f"X_{part}.hkl", "w") as file:
        file[key] = np.stack([flat((first + i, 0, 255), 8, 10) for i in range(len(names))])
    with h5py.File(folder / f"sources_{part}.hkl", "w") as file:
        if version < 5:
            file[key] = np.array(names, "S" if version < 4 else h5py.string_dtype())
            return
        for index, name in enumerate(names):
            earlier = f"data/data{names.index(name)}"
            letters = np.frombuffer(name.encode(), "S1")[None]
            file[f"data/data{index}"] = file[earlier].ref if earlier in file else letters


def kitti(folder, version=2):
    write_hickles(folder / "kitti_hkl", "train", 10, ["city-a"] * 4 + ["road-bb"] * 3, version)
    write_hickles(folder / "kitti_hkl", "val", 50, ["city-c"] * 7, version)
    write_hickles(folder / "kitti_hkl", "test", 90, ["city-d"] * 3, version)
    return folder


def write_seq(path, frames, padding=0):
    header = struct.pack("<I24sii512x", 0xFEED, "Norpix seq".encode("utf-16-le"), 3, 1024)
    height, width, _ = frames[0].shape
    header += struct.pack("<9Id", width, height, 24, 8, frames[0].size, 201, len(frames), 0, 0, 30)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(header.ljust(1024, b"\0"))
        for frame in frames:
            Image.fromarray(frame).save(jpeg := io.BytesIO(), "JPEG", quality=100, subsampling=0)
            file.write(struct.pack("<I", 4 + jpeg.tell()) + jpeg.getvalue())
            file.write(struct.pack("<IHH", 1_200_000_000, 33, 0) + bytes(padding))


def cityscapes(folder):
    """A frame's shade is its number."""
    numbers = {"train": [*range(60), *range(100, 130)], "val": range(140, 170)}
    for split, frames in (numbers | {"test": range(200, 230)}).items():
        for n in frames:
            name = f"ulm_000003_{n:06}_leftImg8bit.png"
            save(folder / "leftImg8bit_sequence" / split / "ulm" / name, flat(n, 4, 8))
    return folder


def human36m(folder):
    """In the central half, file `i` of a video has its first shade plus `2 * i`. Around, white."""
    videos = {"S1_Walking": 0, "S1_WalkingDog": 40, "S8_Walking_1": 80, "S11_Walking": 120}
    for video, first in videos.items():
        for index in range(10):
            pixels = flat(255, 32, 32)
            pixels[8:24, 8:24] = first + 2 * index
            save(folder / "images" / f"{video}.60457274_{1 + 5 * index:06}.jpg", pixels)
    (folder / "train.txt").write_text(
        "images/S11_Walking.60457274_,6,76\nimages/S8_Walking_1.60457274_,1,71\n"
        "images/S1_WalkingDog.60457274_,11,81\n"
    )
    (folder / "test.txt").write_text("images/S11_Walking.60457274_,11,81\n")
    return folder


def taxibj(folder):
    """Inflow is 100 × the day of the month, plus the slot. Outflow is -1. July 3 lacks a slot."""
    folder.mkdir(exist_ok=True)
    for year, days in ((13, (1, 2, 3, 4)), (14, (5, 7))):
        times = [(day, slot) for day in days for slot in range(1, 49) if (day, slot) != (3, 20)]
        data = np.full((len(times), 2, 32, 32), -1.0)
        data[:, 0] = np.array([100 * day + slot for day, slot in times])[:, None, None]
        with h5py.File(folder / f"BJ{year}_M32x32_T30_InOut.h5", "w") as file:
            file["data"] = data
            file["date"] = np.array([f"20{year}07{day:02}{slot:02}" for day, slot in times], "S")
    return folder


def sevir(folder):
    """Returns the events too."""
    events = np.random.default_rng(0).integers(0, 255, (6, 8, 12, 49), "uint8")
    events[3, :4, :4] = 255
    (folder / "data/vil/2019").mkdir(parents=True)
    with h5py.File(folder / "data/vil/2019/A.h5", "w") as file:
        file["vil"], file["id"] = events, np.array(list("abcdee"), "S")
    (folder / "CATALOG.csv").write_text(
        "id,file_name,file_index,img_type,time_utc,minute_offsets,pct_missing\n"
        "a,ir069/2019/A.h5,4,ir069,2018-12-31 23:55:00,-120:-115,0.0\n"
        "c,vil/2019/A.h5,2,vil,2019-06-01 00:00:00,-120:-115,0.0\n"
        "a,vil/2019/A.h5,0,vil,2018-12-31 23:55:00,-120:-115,0.0\n"
        "b,vil/2019/A.h5,1,vil,2019-05-31 23:55:00,-120:-115,0.0\n"
        "d,vil/2019/A.h5,3,vil,2019-07-01 10:00:00,-120:-115,16.7\n"
        "e,vil/2019/A.h5,4,vil,2019-07-02 10:00:00,-120:-115,0.0\n"
        "e,vil/2019/A.h5,5,vil,2019-07-03 10:00:00,-120:-115,0.0\n"
        "f,vil/2018/absent.h5,0,vil,2018-07-03 10:00:00,-120:-115,0.0\n"
    )
    return events


def hko7(folder):
    """Shades count up from 10. The bottom right quarter is white, and masked."""
    times = {
        "20090501": ["2348", "2354"],
        "20090502": ["0000", "0006", "0018", "0024", "0030", "2348", "2354"],
        "20090503": ["0000", "0006", "0012"],
        "20150101": [f"10{6 * i:02}" for i in range(9)],
    }
    mask = np.ones((8, 8), bool)
    mask[4:, 4:] = False
    stamps = [(day, time) for day in times for time in times[day]]
    for shade, (day, time) in enumerate(stamps, start=10):
        place = f"{day[:4]}/{day[4:6]}/{day[6:]}/RAD{day[2:]}{time}00"
        save(folder / f"radarPNG/{place}.png", np.where(mask, shade, 255))
        (file := folder / f"radarPNG_mask/{place}.mask").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(zlib.compress(mask.tobytes()))
    lists = {"train": "20090502, 3\n20090501, 0.8\n20100101, 1\n", "valid": "20090503, 1\n"}
    for name, text in (lists | {"test": "20150101, 9.5\n"}).items():
        (folder / f"hko7_rainy_{name}_days.txt").write_text(text)
    return folder


def kth_frames(folder):
    """A shade is the frame's number, plus ten times its person's. Frame 6 is missing."""
    for person, action in ((1, "boxing"), (16, "boxing"), (20, "running")):
        for n in (*range(1, 6), *range(7, 15)):
            video = folder / action / f"person{person:02}_{action}_d1_uncomp"
            save(video / f"image_{n:04}.png", flat(10 * person + n, 6, 8))
    return folder


def predrnn_digits(folder, targets_apart=False):
    """Two clips in each file, the later frames first."""
    folder.mkdir(exist_ok=True)
    for name, first in (("train", 10), ("valid", 50), ("test", 90)):
        frames = np.ones((8, 1, 8, 8), "float32") * (first + np.arange(8))[:, None, None, None]
        arrays = {"input_raw_data": frames / 255, "dims": [[1, 8, 8]] * (1 + targets_apart)}
        arrays |= {"output_raw_data": (frames + 100) / 255} if targets_apart else {}
        clips = [[[4, 2], [0, 2]], [[6, 2], [2, 2]]]
        np.savez_compressed(folder / f"moving-mnist-{name}.npz", clips=clips, **arrays)
    return folder
