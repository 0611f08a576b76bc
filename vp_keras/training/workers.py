"""The devices and processes that train together."""

import contextlib
import functools
import io
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from vp_keras.errors import OptionError, TrainingDiverged, UserError
from vp_keras.progress import console
from vp_keras.recipes import Recipe

JOBS = ("chief", "worker")
EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


class Workers:
    """A strategy, and what its processes tell each other. All must make the same calls in turn.

    Attributes:
        rank: This process's place among `count`. The chief, which alone touches the run, is 0.
    """

    def __init__(self, strategy: tf.distribute.Strategy, rank: int = 0, count: int = 1) -> None:
        self.strategy = strategy
        self.rank = rank
        self.count = count
        self.is_chief = rank == 0
        self._sum = tf.function(self._summed, autograph=False)

    def each(self, number: int) -> list[int]:
        """Returns the number that each worker gave."""
        numbers = np.zeros(self.count, "int64")
        numbers[self.rank] = number
        return (numbers if self.count == 1 else self._sum(numbers).numpy()).tolist()

    def from_chief(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """Returns the chief's arrays."""
        if self.count == 1:
            return arrays
        buffer = io.BytesIO()
        np.savez(buffer, *arrays)
        with np.load(io.BytesIO(self._sent(0, buffer.getvalue()))) as file:
            return list(file.values())

    def told_by(self, rank: int, value: Any) -> Any:
        """Returns one worker's value, by way of JSON."""
        return json.loads(self._sent(rank, json.dumps(value).encode()))

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """Fails on every worker if the block fails on one. The others would wait for ever."""
        failure = None
        try:
            yield
        except Exception as error:
            failure = error
        failed = self.each(failure is not None)
        if any(failed):
            rank = failed.index(1)
            diverged, text = self.told_by(
                rank, [isinstance(failure, TrainingDiverged), str(failure)]
            )
            kind = TrainingDiverged if diverged else UserError
            raise failure or kind(f"{f'Worker {rank}' if rank else 'The chief'} stopped: {text}")

    @contextlib.contextmanager
    def explaining_departures(self) -> Iterator[None]:
        """Says what to do when another worker has died."""
        try:
            yield
        except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
            if self.count == 1:
                raise
            raise ConnectionError(
                "Another worker has gone. Start them all again, and they resume from the last "
                f"checkpoint. TensorFlow says: {error.message.strip().splitlines()[0]}"
            ) from error

    def _sent(self, rank: int, message: bytes) -> bytes:
        if self.count == 1:
            return message
        size = self.each(len(message))[rank]
        # As a sum of 64-bit words with the others' zeros, which every kind of device can do.
        words = np.zeros(-(-size // 8), "int64")
        if rank == self.rank:
            words.view("uint8")[:size] = np.frombuffer(message, "uint8")
        return self._sum(words).numpy().tobytes()[:size]

    def _summed(self, words: tf.Tensor) -> tf.Tensor:
        devices = len(self.strategy.extended.worker_devices)

        def once_per_worker() -> tf.Tensor:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            return words * tf.cast(replica % devices == 0, words.dtype)

        return self.strategy.reduce("SUM", self.strategy.run(once_per_worker), axis=None)


def join(recipe: Recipe) -> Workers:
    """Returns the workers that `train.strategy` asks for, once they have all started."""
    # A cluster must form before TensorFlow's first operation, which building a recipe may run.
    # Building comes next, and reports a value that is no strategy.
    train = recipe.tree.plain().get("train")
    choice = train.get("strategy", "auto") if isinstance(train, dict) else None
    with recipe.locating("train"):
        if choice == "multi_worker" or (choice == "auto" and os.environ.get("TF_CONFIG")):
            rank, count = _place_in_cluster(required=choice == "multi_worker")
            if count > 1:
                return Workers(_cluster_strategy(rank, count), rank, count)
    gpus = tf.config.list_logical_devices("GPU")
    devices = [device.name for device in gpus or tf.config.list_logical_devices("CPU")]
    if choice == "mirrored" or (choice != "single" and len(gpus) > 1):
        return Workers(_mirrored(*devices))
    return Workers(tf.distribute.OneDeviceStrategy(devices[0]))


@functools.cache
def _mirrored(*devices: str) -> tf.distribute.Strategy:
    """One for the process: a second would number its collectives as the first, and they clash."""
    return tf.distribute.MirroredStrategy(devices)


def _place_in_cluster(required: bool) -> tuple[int, int]:
    text = os.environ.get("TF_CONFIG", "")
    try:
        config = json.loads(text)
        if not required and not config.get("cluster"):
            return 0, 1
        cluster, task = config["cluster"], config["task"]
        if set(cluster) - set(JOBS) or not all(isinstance(v, list) for v in cluster.values()):
            raise ValueError(cluster)
        tasks = [(job, index) for job in JOBS for index in range(len(cluster.get(job, ())))]
        return tasks.index((task["type"], int(task["index"]))), len(tasks)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise OptionError(
            "strategy",
            f"TF_CONFIG is {repr(text) if text else 'not set'}. It must list the cluster's "
            f"`worker` tasks, with or without a `chief`, and name this one among them:\n{EXAMPLE}",
        ) from error


def _cluster_strategy(rank: int, count: int) -> tf.distribute.Strategy:
    console.print(f"Worker {rank} of {count} is waiting for the others.")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        message = f"Several workers can train only in a process new to TensorFlow. {error}"
        raise OptionError("strategy", message) from error
    except (ValueError, tf.errors.OpError) as error:
        reason = str(error).partition("\n")[0]
        raise OptionError("strategy", f"The cluster of TF_CONFIG did not form: {reason}") from error
