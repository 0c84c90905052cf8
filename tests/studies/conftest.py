import numpy as np
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex


@pytest.fixture(scope="session")
def get_drawn_boxes():
    """A function from an Axes to its boxes, left to right: (q1, median, q3) and colours."""

    def get_boxes(ax):
        (polygons,) = (artist for artist in ax.collections if isinstance(artist, PolyCollection))
        corners = np.array([path.vertices for path in polygons.get_paths()])
        order = np.argsort(corners[:, :, 0].min(axis=1))
        segments = np.concatenate(
            [
                artist.get_segments()
                for artist in ax.collections
                if isinstance(artist, LineCollection)
            ]
        )
        # Medians are the horizontal segments, and whiskers the vertical ones.
        horizontal = segments[segments[:, 0, 0] != segments[:, 1, 0]]
        medians = horizontal[np.argsort(horizontal[:, 0, 0]), 0, 1]
        heights = corners[order, :, 1]
        quartiles = np.column_stack([heights.min(axis=1), medians, heights.max(axis=1)])
        return quartiles, [to_hex(colour).upper() for colour in polygons.get_facecolor()[order]]

    return get_boxes
