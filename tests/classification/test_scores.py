import numpy as np
import pytest

from vp_keras import UserError
from vp_keras.cli.confusion import confusion_rows
from vp_keras.data import Clips, Splits
from vp_keras.data.labelled import VideoClips
from vp_keras.data.viewing import Reel, Viewing
from vp_keras.description import Description, Field
from vp_keras.evaluation.classifying import ClassificationEvaluation
from vp_keras.evaluation.inference import Inference
from vp_keras.metrics.classes import ClassAccuracy, CrossEntropy, Top1, TopK
from vp_keras.models import Classifier, InUnits
from vp_keras.recipes.sections import Eval

FIELDS = {"frames": Field((None, 1, 1, 3), "observed"), "label": Field((), "target", "int32")}
DATA = Description(FIELDS, 1, 0, task="classification", classes=("a", "b", "c"))
METRICS = [Top1(), TopK(2), ClassAccuracy(), CrossEntropy()]


class Echo(Classifier):
    """Its probabilities are the three channels of a clip's one pixel."""

    def build(self, input_shape):
        pass

    def call(self, frames, training=False):
        return frames[:, 0, 0, 0]


class Plain(Clips):
    def __init__(self, answers, labels):
        self.frames, self.labels = np.reshape(answers, (-1, 1, 1, 1, 3)).astype("float32"), labels

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return {"frames": self.frames[index], "label": np.int32(self.labels[index])}


def scores_of(clips, batch_size=4):
    inference = Inference(InUnits(Echo(), DATA), batch_size)
    train = Plain(np.zeros((7, 3)), [1, 1, 1, 1, 2, 2, 0])
    splits = Splits(DATA, train, clips, clips)
    return ClassificationEvaluation(inference, splits, Eval(METRICS)).run().scores


def test_scores_of_plain_clips_are_those_worked_out_on_paper():
    answers = [[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.1, 0.5, 0.4], [0.4, 0.4, 0.2], [0.1, 0.8, 0.1]]
    scores = scores_of(Plain(answers, [0, 0, 0, 1, 1]))
    entropy = -np.log([0.7, 0.3, 0.1, 0.4, 0.8]).mean()
    assert scores["metrics"] == pytest.approx(
        {"top1": 2 / 5, "top2": 4 / 5, "class_accuracy": (1 / 3 + 1 / 2) / 2}
        | {"cross_entropy": entropy}
    )
    assert scores["confusion"]["counts"] == [[1, 2, 0], [1, 1, 0], [0, 0, 0]]
    entropy = -np.log([0.2, 0.2, 0.2, 0.5, 0.5]).mean()
    assert scores["baselines"]["majority"] == pytest.approx(
        {"top1": 2 / 5, "top2": 2 / 5, "class_accuracy": 1 / 2, "cross_entropy": entropy}
    )
    assert confusion_rows(scores)[1] == ["0 a", "1", "2", "0"]


@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_video_counts_once_by_the_mean_of_its_views_probabilities(batch_size):
    # A vote among the first video's views, or a mean of their logits, would give class b.
    videos = [[[0.98, 0.01, 0.01], [1e-4, 0.5, 0.4999], [0.3, 0.6, 0.1]], [[0.2, 0.2, 0.6]]] * 2
    frames = [np.reshape(video, (-1, 1, 1, 3)).astype("float32") for video in videos]
    reels = [Reel(len(each), each.__getitem__) for each in frames]
    clips = VideoClips(reels, [0, 2, 0, 1], [], Viewing(1, (1, 1), 3, views=(3, 1)))
    scores = scores_of(clips, batch_size)
    assert scores["metrics"]["top1"] == 3 / 4
    entropy = -np.log([1.2801 / 3, 0.6, 1.2801 / 3, 0.2]).mean()
    assert scores["metrics"]["cross_entropy"] == pytest.approx(entropy)
    assert (scores["protocol"]["clips"], scores["protocol"]["views"]) == (4, [3, 1])


def test_a_diverged_model_has_no_accuracy():
    assert np.isnan(scores_of(Plain([[np.nan] * 3], [0]))["metrics"]["top1"])


def test_options_of_forecasting_are_refused():
    with pytest.raises(UserError, match=r"eval\.samples"):
        ClassificationEvaluation.check(Eval(METRICS, samples=4), DATA, stochastic=False)


def test_of_many_classes_only_the_commonest_mistakes_are_listed():
    counts = 9 * np.eye(20, dtype=int)
    counts[3, 4], counts[7, 1] = 2, 5
    confusion = {"classes": [f"c{n}" for n in range(20)], "counts": counts.tolist()}
    assert confusion_rows({"confusion": confusion})[1:] == [["c7 -> c1", "5"], ["c3 -> c4", "2"]]
