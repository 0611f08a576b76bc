"""Running `fit` on every worker, so that all stop at the same step."""

from typing import Any

import keras

from vp_keras.progress import console
from vp_keras.training import signals
from vp_keras.training.supervisor import Supervisor
from vp_keras.training.trainer import Trainer
from vp_keras.training.workers import Workers


def run_steps(
    trainer: Trainer, batches: Any, workers: Workers, supervisor: Supervisor | None
) -> None:
    """Trains to the last step, or to a signal. Only the chief has a `supervisor`."""
    with signals.deferred() as received:

        def after_step(batch: int, logs: dict[str, float]) -> None:
            trainer.stop_training = any(workers.each(received()))
            with workers.together():
                if supervisor:
                    supervisor.after_step(logs, stopping=trainer.stop_training)

        with workers.together():
            if supervisor:
                supervisor.begin()
        if left := trainer.settings.steps - trainer.steps_done:
            callback = keras.callbacks.LambdaCallback(on_train_batch_end=after_step)
            trainer.fit(
                batches, steps_per_epoch=left, callbacks=[callback], shuffle=False, verbose=0
            )
        number = max(workers.each(received()))
    if number:
        console.print(f"Stopped and saved at step {trainer.steps_done}. The same command resumes.")
        raise signals.leave(number)
