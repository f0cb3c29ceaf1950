import enum
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from typing_extensions import Self

from ._convert import BufferPart, ImagePart

_Shape: TypeAlias = int | Sequence[int]

class Reason(enum.Enum):
    no_driver = 0
    driver_too_old = 1
    no_device = 2
    gl_not_nvidia = 3
    wrong_gpu = 4
    unsupported_gl = 5
    no_gl_context = 6
    wrong_gl_context = 7
    wrong_cuda_context = 8
    cuda_context_gone = 9
    stream_capturing = 10
    no_such_object = 11
    object_deleted = 12
    no_storage = 13
    wrong_target = 14
    unsupported_target = 15
    unsupported_format = 16
    wrong_type = 17
    wrong_access = 18
    out_of_range = 19
    already_mapped = 20
    not_mapped = 21
    not_registered = 22
    not_shareable = 23
    invalid_argument = 24
    out_of_memory = 25
    queue_failed = 26
    never_released = 27
    cuda_failure = 28
    gl_failure = 29
    forked = 30

class Access(enum.IntEnum):
    read_write = 0
    read_only = 1
    write_discard = 2

class Fallback(enum.Enum):
    never = 0
    if_needed = 1
    always = 2

class Workarounds(enum.Enum):
    all = 0
    costless = 1

class Transport(enum.Enum):
    registered = 0
    shared = 1
    staged = 2
    mirrored = 3

class Filter(enum.Enum):
    nearest = 0
    linear = 1
    area = 2
    peak = 3

class AddressMode(enum.Enum):
    wrap = 0
    clamp = 1
    mirror = 2
    border = 3

class GLProfile(enum.Enum):
    core = 0
    compatibility = 1
    es = 2

class QueuePolicy(enum.Enum):
    in_order = 0
    newest_only = 1

class Verdict(enum.Enum):
    zero_copy = 0
    fallback_only = 1
    unusable = 2

class Error(RuntimeError):
    reason: Reason
    result: int

class HeadlessContext:
    """A GL context with no window. It is current once made, and lasts while it is referred to."""
    def __init__(self, cuda_device: int | None = None, profile: GLProfile = ...) -> None: ...
    def make_current(self) -> None: ...
    def release(self) -> None: ...
    def create_shared(self) -> HeadlessContext: ...
    def to_moderngl(self) -> Any:
        """A moderngl context that draws with this one, and keeps it alive."""
    @staticmethod
    def get_proc_address(name: str) -> int: ...

class Diagnosis:
    class Workaround:
        name: str
        symptom: str
        seen_on: str
        enabled: bool

    workarounds: list[Workaround]
    driver: str
    devices: list[str]
    gl_vendor: str
    gl_renderer: str
    gl_version: str
    gl_device: int
    round_trip: str
    verdict: Verdict
    advice: list[str]

class _Exports:
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def device_ptr_and_size(self) -> tuple[int, int]: ...

class View(_Exports):
    """A buffer, as an array for any framework, or an image, during CUDA's turn."""
    @property
    def shape(self) -> tuple[int, ...]:
        """A buffer's own, or an image's (height, width, channels), after any depth."""
    @property
    def dtype(self) -> str: ...
    def view(self, dtype: object = None, shape: _Shape | None = None) -> View: ...
    def array(self, index: int = 0, level: int | None = None) -> int: ...
    def extent(self, level: int | None = None) -> tuple[int, int, int]: ...
    def surface(self, level: int | None = None, *, layer: int | None = None) -> int: ...
    def texture(
        self,
        level: int | None = None,
        *,
        layer: int | None = None,
        filter: Filter = ...,
        address_mode: AddressMode = ...,
        normalized_coordinates: bool = False,
        read_as_float: bool = False,
        decode_srgb: bool = False,
        mipmaps: bool = False,
        mipmap_filter: Filter = ...,
    ) -> int: ...

class Mapping(View):
    def unmap(self, stream: object = None) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

class MappingGroup:
    def views(self) -> tuple[View, ...]: ...
    def unmap(self, stream: object = None) -> None: ...
    def __enter__(self) -> tuple[View, ...]: ...
    def __exit__(self, *exception: object) -> None: ...

class Resource:
    def gl_handle(self) -> int: ...
    def is_mapped(self) -> bool: ...
    def transport(self) -> Transport: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

class Mappable(Resource):
    def map(
        self, stream: object = None, *, dtype: object = None, shape: _Shape | None = None
    ) -> Mapping: ...

class RegisteredBuffer(Mappable):
    """A GL buffer, by name or as a moderngl object, that CUDA can map."""
    def __init__(
        self,
        buffer: object,
        access: Access = ...,
        *,
        dtype: object = None,
        shape: _Shape | None = None,
        fallback: Fallback = ...,
        workarounds: Workarounds = ...,
    ) -> None: ...
    def unregister(self) -> None: ...

class RegisteredImage(Mappable):
    """A texture or renderbuffer that CUDA can map. A bare name is a GL_TEXTURE_2D by default."""
    def __init__(
        self,
        image: object,
        target: int | None = None,
        access: Access = ...,
        *,
        fallback: Fallback = ...,
    ) -> None: ...
    def unregister(self) -> None: ...
    def allow_resize(self) -> None: ...

class GLImage(Mappable):
    """A texture or renderbuffer of any format, for `copy` and for reading in a mapping."""
    def __init__(
        self, image: object, target: int | None = None, *, fallback: Fallback = ...
    ) -> None: ...
    def unregister(self) -> None: ...
    def allow_resize(self) -> None: ...

class GLFramebuffer:
    """A framebuffer of the current context, by name or as moderngl's. 0 is the window."""
    def __init__(self, framebuffer: object, *, fallback: Fallback = ...) -> None: ...
    def color(self, index: int = 0) -> GLImage: ...
    def depth(self) -> GLImage: ...
    def gl_handle(self) -> int: ...

class SharedImage(Mappable):
    """A GL texture and a CUDA array on one allocation. 0 levels means all of them."""
    def __init__(
        self,
        size: Sequence[int],
        gl_format: int = 0x8058,
        *,
        target: int = 0x0DE1,
        levels: int = 1,
        fallback: Fallback = ...,
        workarounds: Workarounds = ...,
    ) -> None: ...
    def view(self) -> View:
        """One that lasts as long as the image, for a graph to capture. It orders nothing."""

class SharedBuffer(Mappable, _Exports):
    """CUDA memory that is also a GL buffer. Map it to order its use against GL's."""
    def __init__(
        self, shape: _Shape, dtype: object = "uint8", *, fallback: Fallback = ...
    ) -> None: ...
    @staticmethod
    def adopt(array: object, *, fallback: Fallback = ...) -> SharedBuffer: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def nbytes(self) -> int: ...
    def to_moderngl(self, context: object) -> Any:
        """A moderngl buffer of it, which keeps it alive."""

class Frame(View):
    """One side's turn on a frame. A producer's reaches the consumer only by `publish`."""
    def gl_handle(self) -> int: ...
    def _is_staged(self) -> bool: ...
    def size(self) -> Any: ...
    def parts(self) -> tuple[Frame, ...]:
        """The frame as each of its parts. By itself it stands for the first."""
    def truncate(self, length: int) -> None:
        """For the producer: it fills only so much of a buffer's first axis."""
    def number(self) -> int: ...
    def publish(self) -> None: ...
    def release(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

class QueueEnd:
    def acquire(self, timeout: float | None = None) -> Frame | None: ...
    def try_acquire(self) -> Frame | None: ...
    def closed(self) -> bool: ...
    def close(self) -> None: ...
    def __iter__(self) -> Iterator[Frame]: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

class FrameQueue:
    """A ring of buffers or images from one producer to one consumer."""
    def __init__(
        self,
        shape: _Shape,
        dtype: object = "uint8",
        *,
        policy: QueuePolicy = ...,
        depth: int = 5,
        fallback: Fallback = ...,
    ) -> None: ...
    @staticmethod
    def of_images(
        size: tuple[int, int],
        gl_format: int = 0x8058,
        *,
        policy: QueuePolicy = ...,
        depth: int = 5,
        fallback: Fallback = ...,
    ) -> FrameQueue: ...
    @staticmethod
    def of_parts(
        parts: Iterable[BufferPart | ImagePart],
        *,
        policy: QueuePolicy = ...,
        depth: int = 5,
        fallback: Fallback = ...,
    ) -> FrameQueue: ...
    def cuda_producer(self, stream: object = None) -> QueueEnd: ...
    def cuda_consumer(self, stream: object = None) -> QueueEnd: ...
    def gl_producer(self) -> QueueEnd: ...
    def gl_consumer(self) -> QueueEnd: ...
    def resize(self, size: int | Sequence[int | Sequence[int]]) -> None: ...
    def close(self) -> None: ...

def can_adopt(array: object) -> bool: ...
def diagnose() -> Diagnosis: ...

# For the package's own use.
class Decoding(enum.Enum):
    none = 0
    reciprocal = 1
    reciprocal_or_zero = 2
    object_index = 3

class Part:
    def __init__(
        self,
        resource: Resource,
        origin: Sequence[int],
        size: Sequence[int] | None,
        byte_offset: int,
        nbytes: int | None,
    ) -> None: ...

class TensorFacts:
    address: int
    shape: list[int]
    strides: list[int]
    type: tuple[int, int]
    on_host: bool
    read_only: bool

class OwnStream:
    cuda_stream: int

class Conversion:
    vmin: float | None
    vmax: float | None
    colormap: bytes | None
    nan_color: Sequence[float] | None
    decoding: Decoding
    scale: list[float]
    offset: list[float]
    grey: bool
    srgb: int
    resize: Filter | None

class Chroma:
    def __init__(
        self, u: object, v: object, matrix: int, full_range: bool, bits: int, in_low_bits: bool
    ) -> None: ...

class Request:
    def __init__(self, capsule: object, gl_side: object, to_gl: bool, /) -> None: ...
    def arrays(self) -> object:
        """Keeps the arrays' memory allocated, and nothing of GL's side."""
    axes: str
    flip: bool
    bgr: bool
    mipmaps: bool
    array_owner: Resource | None
    origin: Sequence[int] | None
    size: Sequence[int] | None
    tile: Sequence[int] | None
    level: int | None
    byte_offset: int
    conversion: Conversion | None
    chroma: Chroma | None

class Marker:
    def reached(self) -> bool: ...

def load_kernels() -> None:
    """Loads the kernels of `copy` now, so that the first copy does not wait for that."""

def self_test(program: str, arguments: str, json: bool, reproduce: bool, /) -> tuple[str, bool]: ...
def self_test_part(name: str, /) -> None: ...
def collect() -> int: ...
def map(resources: Sequence[Mappable], stream: object) -> MappingGroup: ...
def copy(
    requests: list[Request], stream: object, others: list[object], mark: bool, /
) -> Marker | None: ...
def examine(capsule: object, /) -> TensorFacts: ...
def current_share_group() -> int: ...
def publish_copies(
    producer: QueueEnd, capsules: list[object], streams: list[object], mark: bool, /
) -> tuple[bool, Marker | None]: ...
def is_image(side: object, /) -> bool: ...
def describe(source: object, level: int | None) -> tuple[list[int], str]: ...
def allocate_beside(beside: object, dtype: object, shape: _Shape, stream: object) -> View: ...
def allocate(size: int, device: int, /) -> int: ...
def free(address: int, /) -> None: ...
def wrap(
    address: int,
    read_only: bool,
    shape: Sequence[int],
    strides: Sequence[int],
    dtype: tuple[int, int],
    owner: object,
    /,
) -> object: ...
