"""Run with KERAS_BACKEND=jax, in a folder with `recipe.yaml`: prints what `test_jax` checks."""

import json
import sys

ABSENT = "tensorflow", "tensorboard", "av", "imagecodecs"


def results():
    from vp_keras import registry
    from vp_keras.evaluation.inference import Inference
    from vp_keras.models import InUnits
    from vp_keras.recipes import Recipe
    from vp_keras.training.on_jax import JaxTrainer

    for kind in set(registry.KINDS) - {"recipes"}:
        for name in registry.names(kind):
            if not name.startswith(("kerascv_", "tfio_")):
                registry.load(kind, name)
    parts, _ = Recipe("recipe.yaml").build()
    splits = parts.data.splits()
    data, batch = splits.description, {"frames": splits.test[0]["frames"][None]}
    model = InUnits(parts.model, data)
    forecast = Inference(model, 1)(data.inputs(batch), data.horizon, clip=False)["prediction"]
    trainer = JaxTrainer(model, parts.train)
    return {
        "mse": parts.eval.metrics[0](batch["frames"][:, data.context :], forecast, 1).item(),
        "losses": [float(trainer.step(batch)) for _ in range(2)],
    }


if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(ABSENT))  # Importing them now fails.
    print(json.dumps(results()))
