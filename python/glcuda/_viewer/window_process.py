"""The program that owns one window. It runs in a process of its own, and imports none of glcuda.

Xlib ends a process whose display has gone, and NVIDIA's GLX keeps EGL from working, so neither may
be in the process that draws. This one reads pictures from its input, and writes what the user does
to its output, as a line of JSON for each event. It ends when its parent does.
"""

import ctypes
import json
import os
import queue
import struct
import sys
import threading

import glfw

_RGBA, _RGBA8, _UNSIGNED_BYTE, _COLOR_BIT, _QUADS = 0x1908, 0x8058, 0x1401, 0x4000, 7
_TEXTURE_2D, _MAG_FILTER, _MIN_FILTER, _NEAREST = 0x0DE1, 0x2800, 0x2801, 0x2600
_NAMED_KEYS = ("space", "left", "right", "up", "down", "escape")


class Window:
    def __init__(self, title: str, width: int, height: int) -> None:
        self._events = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # What a library prints must not be taken for an event.
        self._picture: tuple[int, int, bytes] | None = None
        self._arrived: queue.SimpleQueue[tuple[int, int, bytes]] = queue.SimpleQueue()
        self._is_stale = False
        glfw.ERROR_REPORTING = "ignore"
        self._handle = None
        if glfw.init():
            glfw.window_hint(glfw.FOCUS_ON_SHOW, False)  # The user may be typing at a prompt.
            self._handle = glfw.create_window(width, height, title, None, None)
        if not self._handle:
            self._send("failed", (glfw.get_error()[1] or b"GLFW gives no cause").decode())
            sys.exit(1)
        glfw.make_context_current(self._handle)
        glfw.swap_interval(1)
        self._call("glEnable", _TEXTURE_2D)
        for name in (_MAG_FILTER, _MIN_FILTER):
            self._call("glTexParameteri", _TEXTURE_2D, name, _NEAREST)
        self._listen()

    def _send(self, *event: object) -> None:
        print(json.dumps(event), file=self._events, flush=True)

    def _listen(self) -> None:
        window = self._handle
        names = {getattr(glfw, f"KEY_{name.upper()}"): name for name in _NAMED_KEYS}

        def moved(_: object, x: float, y: float) -> None:
            scale = glfw.get_framebuffer_size(window)[0] / max(glfw.get_window_size(window)[0], 1)
            dragging = glfw.get_mouse_button(window, glfw.MOUSE_BUTTON_LEFT) == glfw.PRESS
            self._send("move", (x * scale, y * scale), dragging)

        def pressed(_: object, key: int, scancode: int, action: int, __: int) -> None:
            repeats = action == glfw.REPEAT and key in names and key != glfw.KEY_SPACE
            if action == glfw.PRESS or repeats:
                self._send("key", names.get(key) or glfw.get_key_name(key, scancode))

        def entered(_: object, is_inside: bool) -> None:
            if not is_inside:
                self._send("move", None, False)

        def typed(_: object, code: int) -> None:
            if code == ord("?"):
                self._send("key", "h")

        glfw.set_cursor_pos_callback(window, moved)
        glfw.set_cursor_enter_callback(window, entered)
        glfw.set_scroll_callback(window, lambda _, __, up: self._send("scroll", up))
        glfw.set_key_callback(window, pressed)
        glfw.set_char_callback(window, typed)
        glfw.set_window_refresh_callback(window, lambda _: setattr(self, "_is_stale", True))
        glfw.set_framebuffer_size_callback(window, lambda _, *size: self._send("size", *size))
        self._send("size", *glfw.get_framebuffer_size(window))

    def _read_pictures(self) -> None:
        while len(header := sys.stdin.buffer.read(8)) == 8:
            width, height = struct.unpack("II", header)
            if len(rgba := sys.stdin.buffer.read(4 * width * height)) < 4 * width * height:
                break
            self._arrived.put((width, height, rgba))
            glfw.post_empty_event()
        os._exit(0)

    @staticmethod
    def _call(name: str, *arguments: int | bytes) -> None:
        kinds = (ctypes.c_char_p if isinstance(a, bytes) else ctypes.c_int for a in arguments)
        ctypes.CFUNCTYPE(None, *kinds)(glfw.get_proc_address(name))(*arguments)

    def _draw(self, width: int, height: int, rgba: bytes) -> None:
        """These calls are of GL 1.1, which every display has. The top row comes first."""
        self._call(
            "glViewport", 0, glfw.get_framebuffer_size(self._handle)[1] - height, width, height
        )
        self._call("glClear", _COLOR_BIT)
        self._call(
            "glTexImage2D", _TEXTURE_2D, 0, _RGBA8, width, height, 0, _RGBA, _UNSIGNED_BYTE, rgba
        )
        self._call("glBegin", _QUADS)
        for x, y in ((0, 0), (0, 1), (1, 1), (1, 0)):
            self._call("glTexCoord2i", x, y)
            self._call("glVertex2i", 2 * x - 1, 1 - 2 * y)
        self._call("glEnd")
        glfw.swap_buffers(self._handle)

    def run(self) -> None:
        threading.Thread(target=self._read_pictures, daemon=True).start()
        while True:
            glfw.wait_events_timeout(0.5 if self._arrived.empty() else 0)
            if glfw.window_should_close(self._handle):
                return self._send("key", "escape")
            if is_new := not self._arrived.empty():
                self._picture = self._arrived.get()
            if self._picture and (is_new or self._is_stale):
                self._is_stale = False
                self._draw(*self._picture)
            if is_new:
                self._send("drawn")


if __name__ == "__main__":
    title, width, height = json.loads(sys.stdin.buffer.readline())
    Window(title, width, height).run()
    os._exit(0)
