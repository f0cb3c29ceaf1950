"""Finds out whether another library's GL context shares objects with the current one."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _core

_EGL_DRAW, _EGL_READ = 0x3059, 0x305A


def _caller(library: str) -> Callable[..., int]:
    """Calls functions of a library, on pointers. They give 0 if the process has not loaded it."""

    def call(name: str, *arguments: int) -> int:
        try:
            if sys.platform == "win32":
                loaded = ctypes.WinDLL(library)
            else:
                loaded = ctypes.CDLL(library, os.RTLD_NOLOAD)
        except OSError:
            return 0
        function = getattr(loaded, name)
        function.restype = ctypes.c_size_t
        return int(function(*map(ctypes.c_size_t, arguments)))

    return call


_egl, _glx, _wgl = _caller("libEGL.so.1"), _caller("libGLX.so.0"), _caller("opengl32.dll")


def current_handle() -> int:
    """The window system's handle of the current GL context, or 0."""
    return (
        _egl("eglGetCurrentContext") or _glx("glXGetCurrentContext") or _wgl("wglGetCurrentContext")
    )


def is_egl_current() -> bool:
    return _egl("eglGetCurrentContext") != 0


def release() -> Callable[[], object]:
    """Leaves this thread with no GL context. Returns what makes the present one current again."""
    if context := _egl("eglGetCurrentContext"):
        display, api = _egl("eglGetCurrentDisplay"), _egl("eglQueryAPI")
        draw, read = (_egl("eglGetCurrentSurface", side) for side in (_EGL_DRAW, _EGL_READ))
        _egl("eglMakeCurrent", display, 0, 0, 0)
        return lambda: (
            _egl("eglBindAPI", api),
            _egl("eglMakeCurrent", display, draw, read, context),
        )
    if context := _glx("glXGetCurrentContext"):
        display = _glx("glXGetCurrentDisplay")
        draw, read = _glx("glXGetCurrentDrawable"), _glx("glXGetCurrentReadDrawable")
        _glx("glXMakeContextCurrent", display, 0, 0, 0)
        return lambda: _glx("glXMakeContextCurrent", display, draw, read, context)
    if context := _wgl("wglGetCurrentContext"):
        device = _wgl("wglGetCurrentDC")
        _wgl("wglMakeCurrent", 0, 0)
        return lambda: _wgl("wglMakeCurrent", device, context)
    return lambda: None


@contextlib.contextmanager
def visiting(make_current: Callable[[], object]) -> Iterator[None]:
    """Has another context current for a moment. If `make_current` fails quietly, none is."""
    restore = release()
    try:
        make_current()
        yield
    finally:
        release()
        restore()


def error(reason: _core.Reason, message: str) -> _core.Error:
    made = _core.Error(f"glcuda: {message}")
    made.reason, made.result = reason, 0
    return made


def advice_without_gl() -> str:
    torch = sys.modules.get("torch")
    if torch is None or torch._C._current_graph_task_id() == -1:
        return ""
    return (
        " This is inside backward(), which PyTorch runs on a thread of its own unless you call "
        "glcuda.torch.backward(loss), or torch.autograd.set_multithreading_enabled(False)."
    )


def not_current(what: str) -> _core.Error:
    has_context = current_handle() != 0
    return error(
        _core.Reason.wrong_gl_context if has_context else _core.Reason.no_gl_context,
        f"cannot use {what}: "
        + (
            "it belongs to another GL context than the current one"
            if has_context
            else "no GL context is current on this thread"
        )
        + ". Make its context current, or make the object again in the one that is."
        + ("" if has_context else advice_without_gl()),
    )


def require_current(what: str, owner: Any, make_current: Callable[[], object] | None) -> None:
    """Raises unless the current context shares objects with the one that `owner` stands for.

    The first time, `make_current` shows which that is. Without it, the current one is believed.
    """
    current = _core.current_share_group()
    if current and not getattr(owner, "_glcuda_group", 0):
        owner._glcuda_group = current
        if make_current is not None:
            with visiting(make_current):
                # A context cannot be visited while another thread has it, and then may well share.
                owner._glcuda_group = _core.current_share_group()
    if not current or owner._glcuda_group not in (0, current):
        raise not_current(what)
