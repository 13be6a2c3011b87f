import subprocess
import sys


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, shorttext_core; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"torch", "numpy", "pandas", "sklearn", "transformers"}
