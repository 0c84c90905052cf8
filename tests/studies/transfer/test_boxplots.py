"""What Figures 4.3 to 4.7 draw."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from fnngen.studies.transfer.boxplots import plot_transfer_figure

GENES = ("gene1", "gene2")
SPLITS = ("train", "test")


@pytest.mark.parametrize(
    ("name", "title", "datasets", "models", "model_labels", "row_labels"),
    [
        (
            "fig4_3",
            "Figure 4.3.",
            ["simulated-constraint"],
            ["log_lambda=2", "log_lambda=0.5"],
            ["log₁₀ λ = 2", "log₁₀ λ = 0.5"],
            [],
        ),
        (
            "fig4_7",
            "Figure 4.7.",
            ["study"],
            ["nn", "transfer", "unchanged", "pooled"],
            ["NN", "Transfer", "Source unchanged", "Pooled data"],
            [],
        ),
        (
            "other_snps",
            "Transfer of an FNN",
            ["simulated-fnn-near", "simulated-fnn-study"],
            ["fnn", "transfer-same"],
            ["FNN", "Transfer, same SNPs"],
            ["Population of the same ancestry", "Small study"],
        ),
    ],
)
def test_panels_draw_quartiles_of_explained_percentage(
    get_drawn_boxes, name, title, datasets, models, model_labels, row_labels
):
    rows = product(datasets, GENES, range(9), models, SPLITS)
    metrics = pd.DataFrame(rows, columns=["dataset", "trait", "replicate", "model", "split"])
    metrics["explained"] = np.random.default_rng(0).uniform(-0.1, 0.5, len(metrics))
    explained = metrics.groupby(["dataset", "split", "trait", "model"]).explained
    expected = 100 * explained.quantile([0.25, 0.5, 0.75]).unstack()
    is_simulated = datasets[0].startswith("simulated-")

    figure = plot_transfer_figure(metrics, name, is_simulated, clip=False)

    axes = np.reshape(figure.axes, (len(datasets), 2))
    assert figure.get_suptitle().startswith(title)
    assert ", 9 splits" in figure.get_suptitle()
    assert ("Simulated stand-in" in figure.get_suptitle()) == is_simulated
    assert figure.get_supylabel() == "m(f), %"
    assert [ax.get_title() for ax in axes[0]] == list(SPLITS)
    assert [text.get_text() for ax in axes[:, -1] for text in ax.texts] == row_labels
    assert [label.get_text() for label in axes[-1, 0].get_xticklabels()] == list(GENES)
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == [*model_labels, "Training mean"]
    for ax, (dataset, split) in zip(axes.flat, product(datasets, SPLITS), strict=True):
        quartiles, colours = get_drawn_boxes(ax)
        keys = list(product([dataset], [split], GENES, models))
        np.testing.assert_allclose(quartiles, expected.loc[keys])
        assert colours == colours[: len(models)] * len(GENES)
        assert len(set(colours)) == len(models)
        assert list(ax.lines[-1].get_ydata()) == [0, 0]
