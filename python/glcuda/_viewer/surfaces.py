"""What a picture is drawn on: a window of GLFW's, or a GL context with no window."""

import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from .. import _core
from .glvnd import entry_points_left_alone


def start_glfw() -> Any:
    """Returns a copy of GLFW that is the viewer's alone, or None if there is no display.

    GLFW belongs to one thread. The program may use it as well, and may terminate it at any time.
    """
    if sys.platform != "win32" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return None
    import glfw as theirs

    spec = importlib.util.spec_from_file_location("_glcuda_glfw", theirs.__file__)
    assert spec is not None and spec.loader is not None
    glfw: Any = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = glfw
    library, before = Path(theirs._glfw._name), os.getenv("PYGLFW_LIBRARY")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["PYGLFW_LIBRARY"] = str(
            shutil.copy(library, Path(folder, f"own-{library.name}"))
        )
        try:
            spec.loader.exec_module(glfw)
        finally:
            del os.environ["PYGLFW_LIBRARY"]
            os.environ.update({"PYGLFW_LIBRARY": before} if before else {})
    glfw.ERROR_REPORTING = "ignore"
    return glfw if glfw.init() else None


class Headless:
    has_window = False

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, self.should_close = size, False
        self._context: Any = _core.HeadlessContext()
        self.get_proc_address = self._context.get_proc_address

    def make_current(self) -> None:
        self._context.make_current()

    def close(self) -> None:
        self._context = None


class Window:
    """Passes the mouse and the keys to `listener`, in the framebuffer's pixels."""

    has_window = True
    _open: ClassVar[list["Window"]] = []

    def __init__(self, glfw: Any, size: tuple[int, int], title: str, listener: Any) -> None:
        self._glfw = glfw
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        glfw.window_hint(glfw.FOCUS_ON_SHOW, False)  # The user may be typing at a prompt.
        glfw.window_hint(glfw.DEPTH_BITS, 0)
        glfw.window_hint(glfw.STENCIL_BITS, 0)
        with entry_points_left_alone():  # GLFW makes the new context current for a moment.
            self._handle = window = glfw.create_window(*size, title, None, None)
            if not window:
                raise RuntimeError(f"GLFW made no window with GL 4.3: {glfw.get_error()[1]!r}")
            glfw.make_context_current(window)
        self._open.append(self)
        glfw.swap_interval(1)

        def moved(_: object, x: float, y: float) -> None:
            scale = self.size[0] / max(glfw.get_window_size(window)[0], 1)
            dragging = glfw.get_mouse_button(window, glfw.MOUSE_BUTTON_LEFT) == glfw.PRESS
            listener.on_move((x * scale, y * scale), dragging)

        names = {
            getattr(glfw, f"KEY_{name.upper()}"): name
            for name in ("space", "left", "right", "up", "down")
        }

        def pressed(_: object, key: int, scancode: int, action: int, __: int) -> None:
            if action == glfw.PRESS or (
                action == glfw.REPEAT and key in names and key != glfw.KEY_SPACE
            ):
                listener.on_key(names.get(key) or glfw.get_key_name(key, scancode))

        glfw.set_cursor_pos_callback(window, moved)
        glfw.set_cursor_enter_callback(
            window, lambda _, inside: inside or listener.on_move(None, False)
        )
        glfw.set_scroll_callback(window, lambda _, __, up: listener.on_scroll(up))
        glfw.set_key_callback(window, pressed)
        glfw.set_window_refresh_callback(window, lambda _: listener.invalidate())
        glfw.set_framebuffer_size_callback(window, lambda *_: listener.invalidate())

    @property
    def size(self) -> tuple[int, int]:
        width, height = self._glfw.get_framebuffer_size(self._handle)
        return width, height

    @property
    def should_close(self) -> bool:
        return bool(self._glfw.window_should_close(self._handle))

    def get_proc_address(self, name: str) -> int:
        return int(self._glfw.get_proc_address(name) or 0)

    def make_current(self) -> None:
        self._glfw.make_context_current(self._handle)

    def swap(self) -> None:
        self._glfw.swap_buffers(self._handle)

    def close(self) -> None:
        self._open.remove(self)
        if self._open:  # Making one current from none would need `entry_points_left_alone`.
            self._open[0].make_current()
        self._glfw.destroy_window(self._handle)
