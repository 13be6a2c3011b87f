import numpy as np

from shorttext_book.chapters.one_text import Stage, follow, matched_classes
from shorttext_core.metrics import clustering_accuracy


def test_the_matched_classes_give_the_clustering_accuracy():
    random = np.random.default_rng(0)
    classes, clusters = 2 * random.integers(4, size=200), random.integers(6, size=200)
    matched = matched_classes(clusters, classes)
    assert (matched == classes).mean() == clustering_accuracy(classes, clusters)
    assert len(set(clusters[matched == -1])) == 2


def test_a_text_is_followed_by_its_neighbours_and_the_class_of_its_cluster():
    texts, classes = ["a", "b", "c", "d", "e"], np.array([0, 0, 0, 1, 1])
    angles = {"misplaced": [0.9, 0.0, 0.1, 1.0, 1.1], "mended": [0.15, 0.0, 0.1, 1.0, 1.1]}
    vectors = {name: np.column_stack([np.cos(each), np.sin(each)]) for name, each in angles.items()}
    stages = {
        "raw": Stage(vectors["misplaced"]),
        "initial": Stage(vectors["misplaced"], np.array([0, 1, 1, 0, 0])),
        "trained": Stage(vectors["mended"], np.array([1, 1, 1, 0, 0])),
    }
    table = follow(0, stages, texts, classes, ["cats", "dogs"], n_neighbours=2)
    assert table.to_numpy().tolist() == [
        ["d [dogs]", "0 of 2", "none yet"],
        ["d [dogs]", "0 of 2", "dogs"],
        ["c [cats]", "2 of 2", "cats"],
    ]
