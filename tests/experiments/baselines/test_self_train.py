import numpy as np
import torch
from sklearn.decomposition import PCA, TruncatedSVD

from shorttext_book.experiments.baselines.autoencoder import trained_encoder
from shorttext_book.experiments.baselines.self_train import sif_embeddings


def test_sif_weighs_by_frequency_and_removes_the_first_singular_direction():
    table = np.random.default_rng(0).normal(size=(3, 4))
    a, b, c = table * (0.1 / (0.1 + np.array([4, 2, 1]) / 7))[:, None]
    means = np.stack([(2 * a + b) / 3, (a + c) / 2, (a + b) / 2, 0 * a])
    svd = TruncatedSVD(1, algorithm="arpack", random_state=0).fit(means)
    found = sif_embeddings(table, [np.array(text, dtype=int) for text in ([0, 1, 0], [2, 0], [0, 1], [])])
    np.testing.assert_allclose(found, means - svd.inverse_transform(svd.transform(means)), atol=1e-9)


def test_a_linear_autoencoder_finds_the_principal_subspace():
    torch.manual_seed(0)
    vectors = torch.randn(200, 5) * torch.tensor([1, 3, 0.5, 2.5, 1])
    codes = trained_encoder(vectors, [2], 400, 0.03, np.random.default_rng(0))(vectors).detach().numpy()
    principal = PCA(2).fit_transform(vectors.numpy())
    residual = np.linalg.lstsq(codes - codes.mean(axis=0), principal)[1]
    assert residual.sum() < 0.02 * (principal**2).sum()
