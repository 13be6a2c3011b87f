import numpy as np

from shorttext_book.experiments.baselines.density import with_noise_placed


def test_noise_goes_to_the_nearest_cluster_and_no_other_text_moves():
    embeddings = np.array([[1, 0], [1, 0], [0, 1], [0.9, 0.1], [0.2, 0.8], [0.1, 0.9]])
    assert with_noise_placed(np.array([0, 0, 1, -1, -1, 0]), embeddings).tolist() == [0, 0, 1, 0, 1, 0]
    assert with_noise_placed(np.full(6, -1), embeddings).tolist() == [-1] * 6
