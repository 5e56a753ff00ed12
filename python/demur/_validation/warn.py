"""Warnings that point at the user's own line."""

import sys
import traceback
import warnings
from pathlib import Path

_PACKAGE = str(Path(__file__).parent.parent / "_")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    outermost = max(depth for depth, file in enumerate(files) if file.startswith(_PACKAGE))
    warnings.warn(message, category, stacklevel=outermost + 2)
