"""Chapter 4's source fit on 300,000 simulated samples, against a full-batch torch loop."""

import numpy as np
import torch
from timing import get_peak_megabytes, print_measurement, time_call
from torch import nn

from fnngen import NN
from fnngen.simulate.scaling import standardise
from fnngen.simulate.standins import draw_score, mix_components, simulate_gene
from fnngen.studies.transfer.experiments import NETWORK_SETTINGS, PUBLISHED_LAMBDAS

SEED = 2
TARGET_FRACTION = 0.99  # the loop stops at this fraction of the variance that our fit explains
LEARNING_RATE = 0.01  # the fastest from 0.003 to 0.3, tuned on other genes
MAX_EPOCHS = 2000


def run_plain_loop(G: np.ndarray, y: np.ndarray, target_loss: float) -> tuple[float, int]:
    """Full-batch Adam at λ = 1, until the loss reaches `target_loss`. Returns (loss, epochs).

    It enforces the constraint by dividing the weights by their norm: the published rule, equation
    4.15, stalls far above `target_loss`, and would be a weaker baseline.
    """
    torch.manual_seed(SEED)
    x = torch.tensor(G, dtype=torch.float32)
    target = torch.tensor(y[:, None], dtype=torch.float32)
    layers = nn.ModuleList([nn.Linear(G.shape[1], 16), nn.Linear(16, 4), nn.Linear(4, 1, False)])
    optimiser = torch.optim.Adam(layers.parameters(), lr=LEARNING_RATE)
    for epoch in range(MAX_EPOCHS):
        optimiser.zero_grad()
        norm = sum(layer.weight.square().sum() for layer in layers).sqrt().clamp(min=1)
        values = x
        for depth, layer in enumerate(layers):
            values = values.sigmoid() if depth else values
            values = nn.functional.linear(values, layer.weight / norm, layer.bias)
        loss = nn.functional.mse_loss(values, target)
        if loss.item() <= target_loss:
            return loss.item(), epoch
        loss.backward()
        optimiser.step()
    return loss.item(), MAX_EPOCHS


def main() -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(SEED)
    G = simulate_gene({"EUR": 300_000}, SEED).genotypes
    y = standardise(mix_components([(draw_score(G, rng), 0.005)], rng))
    model = NN(
        regularisation="constraint", lambdas=PUBLISHED_LAMBDAS, device="cpu", **NETWORK_SETTINGS
    )
    tuned_seconds, _ = time_call(lambda: model.fit(G, y))
    fit_seconds, _ = time_call(lambda: model.set_params(lambdas=1).fit(G, y))
    explained = 1 - np.mean((model.predict(G) - y) ** 2)
    print_measurement("Peak memory with the simulation, MB", get_peak_megabytes(), "under 2000")

    loop_seconds, (loss, epochs) = time_call(
        lambda: run_plain_loop(G, y, 1 - TARGET_FRACTION * explained)
    )
    print_measurement("Our fit: CPU seconds", fit_seconds)
    print_measurement("Our fit: variance explained in training, %", 100 * explained)
    print_measurement(f"Plain loop: CPU seconds for {epochs} epochs", loop_seconds)
    print_measurement("Plain loop: variance explained in training, %", 100 * (1 - loss))
    note = " (a lower bound: the loop reached MAX_EPOCHS)" if epochs == MAX_EPOCHS else ""
    print_measurement(
        "Speedup over the plain loop", loop_seconds / fit_seconds, f"at least 20{note}"
    )
    print_measurement("Speedup if only our fit also tunes λ", loop_seconds / tuned_seconds)


if __name__ == "__main__":
    main()
