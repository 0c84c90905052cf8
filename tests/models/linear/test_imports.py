"""Only the networks need torch, whose import takes longer than most other models' fits."""

import subprocess
import sys

SCRIPT = """
import sys

import numpy as np

from fnngen.models import make_model

rng = np.random.default_rng(0)
G = rng.binomial(2, 0.3, (40, 10))
age = rng.normal(size=40)
y = G[:, 0] + age + rng.normal(size=40)
cases = [
    ("flm", {"coding": "additive", "pseudoinverse": True}, y, None),
    ("covariates", {"points": [0, 1, 2], "smooth": True}, np.outer(y, [1, 2, 3]), None),
]
for name in ("flm", "covariates", "blend", "gblup"):
    for visits in (None, (np.arange(40) // 2, rng.random(40))):
        cases += [(name, {}, y, visits), (name, {"binary": True}, y > 0, visits)]
for name, settings, Y, visits in cases:
    model = make_model(name, **settings).fit(G, Y, covariates=age, visits=visits)
    model.predict(G, covariates=age, visits=visits)
    assert "torch" not in sys.modules, (name, settings)
"""


def test_linear_models_and_blend_do_not_import_torch():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
