"""Neighbours, smoothing and partitions, shared by both methods and the baselines. Chapters 1 and 5."""
