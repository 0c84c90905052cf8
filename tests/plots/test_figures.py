"""The boxplot and the importance plot draw the values of their tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fnngen.plots.boxes import plot_box_grid
from fnngen.plots.importance import TOP_BLOCK_COUNT, plot_importance


@pytest.mark.parametrize(("clip", "expected_outliers"), [(False, [1000, 1010]), (True, [])])
def test_box_grid_draws_quartiles_and_outliers(clip, expected_outliers):
    errors = np.append(np.arange(20.0), 1000)
    table = pd.concat(
        pd.DataFrame({"model": model, "split": "test", "mse": errors + shift})
        for model, shift in (("flm", 0), ("fnn", 10))
    )
    figure = plot_box_grid(table, clip=clip)
    (ax,) = figure.axes
    _, boxes, medians = ax.collections
    assert [np.unique(box.vertices[:, 1]).tolist() for box in boxes.get_paths()] == [
        [5, 15],
        [15, 25],
    ]
    assert [segment[0, 1] for segment in medians.get_segments()] == [10, 20]
    assert ax.lines[0].get_ydata().tolist() == expected_outliers
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["FLM", "FNN"]


def test_importance_plot_draws_all_blocks_and_labels_top_blocks():
    blocks = np.arange(20, 0, -1)
    positions = [f"{100 * block}|{100 * block + 1}" for block in blocks]
    table = pd.DataFrame(
        {"block": blocks, "importance": blocks / blocks.sum(), "chrom": "7", "position": positions}
    )
    genome_ax, top_ax = plot_importance({"": table}, "Importance").axes
    line_tops = [segment[1] for segment in genome_ax.collections[0].get_segments()]
    assert_allclose(line_tops, table[["block", "importance"]])
    assert_allclose([bar.get_width() for bar in top_ax.patches], table.importance[:TOP_BLOCK_COUNT])
    assert [label.get_text() for label in top_ax.get_yticklabels()[:2]] == ["7:2000", "7:1900"]
