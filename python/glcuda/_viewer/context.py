"""The GL context that a picture is drawn in. It has no window."""

from typing import Any, ClassVar

from .. import _contexts, _core


class Context:
    """EGL's, wherever that can be had, since it needs no display. Otherwise GLX's or WGL's."""

    _current: ClassVar["Context | None"] = None

    def __init__(self, cuda_device: int | None) -> None:
        Context._current = None
        self._egl: _core.HeadlessContext | None = None
        self._native: Any = None
        try:
            self._egl = _egl_context(cuda_device)
            self.get_proc_address = self._egl.get_proc_address
        except _core.Error:
            import glcontext

            _contexts.release()
            self._native = glcontext.default_backend()(mode="standalone", glversion=430)
            self.get_proc_address = self._native.load

    def make_current(self) -> None:
        if Context._current is self:
            return
        _contexts.release()  # The last one may be of the other kind.
        if self._egl:
            self._egl.make_current()
        else:
            self._native.__enter__()
        Context._current = self

    def close(self) -> None:
        Context._current = None
        _contexts.release()
        if self._native:
            self._native.release()
        self._egl = self._native = None


def _egl_context(cuda_device: int | None) -> _core.HeadlessContext:
    try:
        return _core.HeadlessContext(cuda_device)
    except _core.Error:  # EGL may not offer that GPU, and still have a GL of some other kind.
        return _core.HeadlessContext()
