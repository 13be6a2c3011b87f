import numpy as np
import pytest

from shorttext_core import COTC
from shorttext_core.cotc.checkpoints import Checkpoint
from shorttext_core.cotc.loop import CoTraining
from shorttext_core.io.cache import cache_folder


@pytest.fixture(scope="module")
def fit(four_topics, tiny_encoder):
    texts = four_topics[0][::3]
    settings = {
        "vae_epochs": 1, "head_steps": 3, "frozen_epochs": 1, "fine_tune_epochs": 3, "min_steps_per_epoch": 4,
        "batch_size": 16, "tolerance": 0, "encoder_rate": 1e-3, "augmenter": tiny_encoder,
    }  # fmt: skip

    def fit(stop_after=None, seed=0):
        steps, step = [], CoTraining.step

        def counted(*arguments):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(1)
            return step(*arguments)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(CoTraining, "step", counted)
            model = COTC(3, encoder=tiny_encoder, settings=settings, verbose=False, random_state=seed).fit(
                texts
            )
        return model.transform(texts), model.history_["loss"].tolist()[1:], len(steps)

    return fit


def checkpoints():
    return list((cache_folder() / "checkpoints").glob("*"))


def test_an_interrupted_fit_resumes_to_the_same_result(fit):
    whole, losses, n_steps = fit()
    with pytest.raises(KeyboardInterrupt):
        fit(stop_after=14)
    assert fit(seed=1)[2] == n_steps and len(checkpoints()) == 1
    resumed, resumed_losses, n_resumed = fit()
    assert n_resumed == n_steps - 8 and not checkpoints()
    assert np.array_equal(resumed, whole) and resumed_losses == losses


def test_a_damaged_checkpoint_is_passed_over():
    checkpoint = Checkpoint({})
    checkpoint.write({"step": 1})
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:100])
    with pytest.warns(UserWarning, match="damaged"):
        assert checkpoint.read() is None
    checkpoint.delete()
