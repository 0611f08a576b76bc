"""Running `fit` on every worker, so that all stop at the same step."""

import keras

from vp_keras.errors import UserError
from vp_keras.progress import console
from vp_keras.training import signals
from vp_keras.training.feed import Feed
from vp_keras.training.supervisor import Supervisor
from vp_keras.training.trainer import Trainer
from vp_keras.training.workers import Workers


def run_steps(
    trainer: Trainer, feed: Feed, workers: Workers, supervisor: Supervisor | None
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
            try:
                trainer.run(feed, left, callback, reading=workers.together)
            except UserError as error:  # Such as a damaged file, which only now was read.
                if supervisor:
                    raise UserError(f"{error}\n{supervisor.checkpoints.reassurance()}") from error
                raise
        number = max(workers.each(received()))
    if number:
        console.print(f"Stopped and saved at step {trainer.steps_done}. The same command resumes.")
        raise signals.leave(number)
