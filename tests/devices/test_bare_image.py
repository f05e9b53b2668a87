import os
import subprocess
import sys

from tests.absent import DEVELOPMENT_PACKAGES
from tests.support import ROOT


def test_the_cuda_tests_are_collected_and_run_with_pytest_alone():
    hidden = (*DEVELOPMENT_PACKAGES, "xdist", "cv2.optflow")
    chosen = "(cuda and not test_cuda_kernel and not test_bare_image) or test_head_fit_ignores_an_expression"
    code = f"import sys; sys.modules.update(dict.fromkeys({hidden})); import pytest; sys.exit(pytest.main())"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CUDA_VISIBLE_DEVICES": "", "TORCHMES_REQUIRE": ""}
    command = [sys.executable, "-c", code, "tests", "-k", chosen, "-v", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    assert "hypothesis is not installed" in done.stdout
    # Without a card each of them gets as far as asking for one, also in files that use a missing package.
    asked = {line.partition("::")[0] for line in done.stdout.splitlines() if "cuda" in line and " SKIPPED" in line}
    assert {"tests/flow/test_solver.py", "tests/devices/test_measure.py", "tests/signal/test_signal.py"} <= asked
