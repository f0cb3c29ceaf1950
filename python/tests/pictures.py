"""What the viewer's tests share: a NumPy reference of the picture, and a wait for it."""

import time

import cmap
import numpy as np

CAPTION = 44
BACKGROUND, NAN, INFINITY, MINUS_INFINITY = (32, 32, 32), (255, 0, 255), (255, 0, 0), (0, 255, 255)
VIRIDIS = np.rint(cmap.Colormap("viridis").lut()[:, :3] * 255)


def colours(array, low=None, high=None):
    """Of an (H, W) or an (H, W, 3) array."""
    values = np.asarray(array, np.float64)
    finite = values[np.isfinite(values)]
    low, high = finite.min() if low is None else low, finite.max() if high is None else high
    part = np.nan_to_num((values - low) / (high - low)).clip(0, 1)
    if values.ndim == 3:
        return np.rint(part * 255)
    found = VIRIDIS[np.minimum(part * len(VIRIDIS), len(VIRIDIS) - 1).astype(int)]
    found[np.isnan(values)], found[values == np.inf] = NAN, INFINITY
    found[values == -np.inf] = MINUS_INFINITY
    return found


def enlarged(picture, size, origin=None, step=None):
    """As a window of that size shows it. By default it is centred, and as large as fits."""
    room, extent = np.array([size[1] - CAPTION, size[0]]), np.array(picture.shape[:2])
    step = step or (extent / room).max()
    origin = (extent - room * step) / 2 if origin is None else origin
    rows, columns = (np.floor(origin[i] + (np.arange(room[i]) + 0.5) * step) for i in (0, 1))
    padded = np.full((*(extent + 2), 3), BACKGROUND, np.float64)
    padded[1:-1, 1:-1] = picture
    at = np.ix_(
        *(np.int64(x.clip(-1, n) + 1) for x, n in zip((rows, columns), extent, strict=True))
    )
    return padded[at]


def shows(image, picture, tolerance=3, **camera):
    """Neighbouring colours of the map differ by up to 3."""
    found = np.asarray(image, np.float64)[:-CAPTION, :, :3]
    return abs(found - enlarged(picture, image.size, **camera)).max() <= tolerance


def middle_of(picture):
    return np.asarray(picture, "f8")[100:300, 220:420].reshape(-1, 3)


def caption_of(viewer):
    """Of the picture that the viewer's process drew last."""
    return viewer._wait_for(lambda: viewer._pane.ask("__getattribute__", "caption"))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
