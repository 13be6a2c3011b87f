"""Wall time and peak memory from raw texts: a fresh process, imports included, and an empty embedding cache."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from shorttext_core.io.cache import cache_folder

_CHILD = """
import json, resource, sys
sys.path.append(sys.argv[2])  # for a clone that is not installed
from shorttext_core import load_benchmark
from shorttext_book.experiments.clustering import score

method, corpus, seed, arguments, output = json.loads(sys.argv[1])
result = score(method, load_benchmark(corpus), seed, arguments)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
result["peak_bytes"] = peak if sys.platform == "darwin" else peak * 1024
with open(output, "w") as file:
    json.dump(result, file)
"""


def score_cold(method: str, corpus: str, seed: int, arguments: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "result.json"
        environment = {
            "SHORTTEXT_DATA": str(cache_folder() / "corpora"),
            **os.environ,
            "SHORTTEXT_CACHE": folder,
        }
        # A seed would hold BERTopic's UMAP to one core.
        request = [method, corpus, None if method == "bertopic" else seed, arguments, str(output)]
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", _CHILD, json.dumps(request), Path(__file__).parents[2]],
            env=environment,
            check=True,
        )
        return {**json.loads(output.read_text()), "seconds": round(time.perf_counter() - started, 1)}
