"""Tables of colours, as four floats for each."""

import array
import functools
import importlib.util
from typing import Any


def color_of(given: Any, name: str = "nan_color") -> list[float]:
    try:
        channels = [float(value) for value in given]
    except (TypeError, ValueError):
        channels = []
    if len(channels) not in (3, 4):
        raise ValueError(f"glcuda: {name} has {given!r}; a colour is 3 or 4 numbers from 0 to 1")
    return [*channels, 1.0][:4]


@functools.cache
def _named(name: str) -> bytes:
    if importlib.util.find_spec("cmap"):
        import cmap

        try:
            return table_of(cmap.Colormap(name))
        except ValueError:
            pass  # Matplotlib may have one that the program has registered.
    elif not importlib.util.find_spec("matplotlib"):
        raise ImportError(
            f"glcuda: the colour map {name!r} needs the cmap or the matplotlib package. Install "
            "one, or give a table of colours."
        )
    if importlib.util.find_spec("matplotlib"):
        import matplotlib

        if name in matplotlib.colormaps:
            return table_of(matplotlib.colormaps[name])
    raise ValueError(f'glcuda: there is no colour map {name!r}. Try "viridis", or give a table.')


def table_of(colormap: Any) -> bytes:
    """Of a name, a cmap's or Matplotlib's colour map, or rows of colours. Bytes count to 255."""
    if isinstance(colormap, str):
        return _named(colormap)
    if hasattr(colormap, "lut"):
        colormap = colormap.lut()
    elif callable(colormap) and hasattr(colormap, "N"):
        colormap = colormap(range(colormap.N))
    unit = 255 if str(getattr(colormap, "dtype", "")).endswith("uint8") else 1
    if hasattr(colormap, "__array_interface__") and colormap.shape[1:] == (4,):  # The quick way.
        return bytes((colormap / unit).astype("float32").tobytes())
    rows = colormap.tolist() if hasattr(colormap, "tolist") else colormap
    if not isinstance(rows, (list, tuple)) or not rows:
        raise TypeError("glcuda: colormap is a name, or a table with a colour in each row")
    table = array.array("f")
    for row in rows:
        color = color_of(row, "colormap")
        table.extend(value / unit if c < len(row) else value for c, value in enumerate(color))
    return table.tobytes()
