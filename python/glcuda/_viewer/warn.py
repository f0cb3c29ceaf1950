"""Warnings that cannot end the program."""

import sys
import warnings


def warn(message: str) -> None:
    try:
        warnings.warn(f"glcuda: {message}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning as made_an_error:
        print(made_an_error, file=sys.stderr)
