"""The strip of text and the colour bar, below the picture."""

import dataclasses
import functools
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .layout import Layout
from .painter import Findings
from .snapshots import Style

HEIGHT = 44
_BAR_WIDTH = 128


@dataclasses.dataclass(frozen=True)
class Caption:
    summary: str = ""
    under_cursor: str = ""
    low: str = ""
    high: str = ""
    colors: bytes = b""


def _values(layout: Layout, probed: bytes) -> Any:
    """In the array's own type, if NumPy has that, so that each prints with the fewest digits."""
    rows = np.frombuffer(probed, np.uint8).reshape(4, 16)[: layout.channels]
    if layout.itemsize >= 4:
        return rows[:, : layout.itemsize].copy().view(layout.dtype)[:, 0]
    return rows.view(np.float32)[:, 0].astype(np.sctypeDict.get(layout.dtype, np.float32))


def _range_texts(low: float, high: float) -> tuple[str, str]:
    """With as many digits as it takes to tell the two apart."""
    digits = next((n for n in range(4, 18) if f"{low:.{n - 2}g}" != f"{high:.{n - 2}g}"), 6)
    low_text, high_text = (
        str(int(end)) if end.is_integer() and abs(end) < 1e15 else f"{end:.{digits}g}"
        for end in (low, high)
    )
    return low_text, high_text


def label_of(label: str, found: Findings) -> str:
    """Each of the arrays that are side by side has a range of its own."""
    return f"{label}   {' to '.join(_range_texts(found.low, found.high))}"


def describe(
    layout: Layout, style: Style, found: Findings, index: tuple[int, ...] | None, notes: list[str]
) -> Caption:
    parts = [f"{layout.shape} {layout.dtype} {layout.axes}"]
    parts += ["means" if found.takes_means else "peaks"]
    parts += [f"{found.nans} NaN (magenta)"] * (found.nans > 0)
    parts += [f"{found.infinities} inf (+ red, - cyan)"] * (found.infinities > 0)
    parts += ["magnitudes"] * layout.dtype.startswith("complex")

    under_cursor = ""
    if index is not None:
        where = ", ".join(
            ":" if a == "C" else str(i) for i, a in zip(index, layout.axes, strict=True)
        )
        values = _values(layout, found.probed)
        under_cursor = f"[{where}] = {' '.join(map(str, values))}"
    colors = style.colors if layout.channels == 1 else b""
    return Caption(
        "   ".join(parts + notes), under_cursor, *_range_texts(found.low, found.high), colors
    )


@functools.cache
def _font() -> Any:
    return ImageFont.load_default(14)


@functools.lru_cache(maxsize=256)
def _text(text: str) -> Image.Image:
    """Most of a caption stays from frame to frame, and drawing text is the slow part."""
    text = " ".join(text[:256].splitlines())
    mask = Image.new("L", (int(_font().getlength(text)) + 1, 20))
    ImageDraw.Draw(mask).text((0, 1), text, 255, _font())
    return mask


def banner(text: str) -> Any:
    """A line of white on black, as an array of RGBA."""
    strip = Image.new("RGBA", (_text(text).width + 12, 20), "black")
    strip.paste("white", (6, 0), _text(text))
    return np.asarray(strip)


@functools.lru_cache(maxsize=8)
def render(caption: Caption, width: int) -> Any:
    """An array of RGBA."""
    strip = Image.new("RGBA", (width, HEIGHT), "black")
    strip.paste("white", (6, 2), _text(caption.summary))
    strip.paste("white", (6, 22), _text(caption.under_cursor))

    # The range is at the right, unless the value under the cursor needs the room.
    middle = _text(" to " if caption.low else "")
    right = width - 6 - _text(caption.high).width
    bar = right - (_BAR_WIDTH + 6 if caption.colors else middle.width)
    left = bar - _text(caption.low).width - (6 if caption.colors else 0)
    if left > 12 + _text(caption.under_cursor).width:
        strip.paste("white", (left, 22), _text(caption.low))
        strip.paste("white", (right, 22), _text(caption.high))
        if caption.colors:
            table = np.frombuffer(caption.colors, np.float32).reshape(1, -1, 4)[..., :3]
            colors = Image.fromarray(np.rint(table.clip(0, 1) * 255).astype(np.uint8))
            strip.paste(colors.resize((_BAR_WIDTH, 14), Image.Resampling.NEAREST), (bar, 25))
        else:
            strip.paste("white", (bar, 22), middle)
    return np.asarray(strip)
