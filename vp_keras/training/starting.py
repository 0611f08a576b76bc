"""What a run starts from: its parts, its data and its first weights."""

import keras

from vp_keras.data import Splits
from vp_keras.data.statistics import fitted
from vp_keras.errors import OptionError, UserError
from vp_keras.evaluation.reads import check_reads
from vp_keras.evaluation.scoring import check_scoring
from vp_keras.models import InUnits
from vp_keras.progress import progress
from vp_keras.recipes import Recipe
from vp_keras.recipes.sections import Parts
from vp_keras.runs import provenance
from vp_keras.runs.folder import RunFolder
from vp_keras.training import fine_tuning


def seeded_parts(recipe: Recipe) -> tuple[Parts, dict]:
    """Builds a recipe so that its initial weights follow from `train.seed`."""
    # Initialisers take their seeds when layers are constructed, so the seed is read first.
    keras.utils.set_random_seed(recipe.build()[0].train.seed)
    return recipe.build()


def open_data(recipe: Recipe, parts: Parts) -> Splits:
    """Reads the data, and checks that it can be scored."""
    with recipe.locating("data"), progress("reading the data"):
        splits = parts.data.splits()
    check_scoring(parts, splits.description)
    return splits


def starting_model(recipe: Recipe, parts: Parts, splits: Splits) -> tuple[InUnits, dict]:
    """Returns the model of a new run, and the spans of frames that will have shaped it."""
    data, sources = fitted(splits), provenance.sources_of(splits)
    if parts.train.from_run is None:
        model = InUnits(parts.model, data)
        with recipe.locating("model"):
            parts.model.load_pretrained()
    else:
        parent = RunFolder(parts.train.from_run)
        with recipe.locating("train"):
            model = fine_tuning.model_from(parent, parts.model, data)
        provenance.check_unseen(parent, splits.by_name()[parts.eval.split], parts.eval.split)
        sources["inherited"] = provenance.all_seen(parent)
    with recipe.locating("train"):
        _check_augment(parts, model)
    check_reads(parts, model, splits.train)
    return model, sources


def _check_augment(parts: Parts, model: InUnits) -> None:
    data = model.data
    try:
        for transform in parts.train.augment or ():
            data = transform.check(data)
    except UserError as error:
        raise OptionError("augment", str(error)) from error
    if data.frame_shape != model.data.frame_shape and model.model.fixes_frame_size:
        raise OptionError("augment", "It changes the frame size, which the model's weights fix.")
