"""Every public Python name and argument of release 0.1.0. Add to it; never change what is here."""

import numpy as np
import pytest
from support import DeviceArray, export, read, words

import glcuda

ENUMERATIONS = {
    "Access": "read_write read_only write_discard",
    "AddressMode": "wrap clamp mirror border",
    "Fallback": "never if_needed always",
    "Filter": "nearest linear",
    "GLProfile": "core compatibility es",
    "QueuePolicy": "in_order newest_only",
    "Transport": "registered shared staged",
    "Verdict": "zero_copy fallback_only unusable",
    "Reason": """no_driver driver_too_old no_device gl_not_nvidia wrong_gpu unsupported_gl
        no_gl_context wrong_gl_context wrong_cuda_context cuda_context_gone stream_capturing
        no_such_object object_deleted no_storage wrong_target unsupported_target unsupported_format
        wrong_type wrong_access out_of_range already_mapped not_mapped not_registered not_shareable
        invalid_argument out_of_memory queue_failed never_released cuda_failure gl_failure""",
}
NEVER, TEXTURE_2D = glcuda.Fallback.never, 0x0DE1


@pytest.mark.parametrize("name", ENUMERATIONS)
def test_enumerations_keep_their_names_and_values(name):
    members = ENUMERATIONS[name].split()
    assert [getattr(glcuda, name)[member].value for member in members] == list(range(len(members)))


def test_errors_flags_and_the_diagnosis(gl):
    flags = glcuda.graphics_map_flags
    assert (flags.NONE, flags.READ_ONLY, flags.WRITE_DISCARD) == (0, 1, 2)
    with pytest.raises(RuntimeError) as caught:
        glcuda.RegisteredBuffer(0)
    assert isinstance(caught.value, glcuda.Error)
    assert (caught.value.reason, caught.value.result) == (glcuda.Reason.no_such_object, 0)
    found = glcuda.diagnose()
    assert isinstance(found, glcuda.Diagnosis) and found.verdict == glcuda.Verdict.zero_copy
    for text in (found.driver, found.gl_vendor, found.gl_renderer, found.gl_version):
        assert text in str(found)
    assert found.devices and found.round_trip and (found.gl_device, found.advice) == (0, [])
    assert glcuda.collect() == 0


def test_contexts(gl):
    context = glcuda.HeadlessContext(cuda_device=0, profile=glcuda.GLProfile.core)
    shared = context.create_shared()
    shared.make_current()
    assert glcuda.HeadlessContext.get_proc_address(name="glFinish") != 0
    shared.release()
    gl.__enter__()  # Makes it current again.


def test_buffers(gl, stream):
    buffer = gl.buffer(words(1, 4))
    registered = glcuda.RegisteredBuffer(
        buffer=buffer, access=glcuda.Access.read_write, dtype="int32", shape=4, fallback=NEVER
    )
    mapping = registered.map(stream=stream, dtype="uint32", shape=(2, 2))
    assert isinstance(mapping, glcuda.Mapping) and isinstance(mapping, glcuda.View)
    assert registered.is_mapped() and registered.gl_handle() == buffer.glo
    assert mapping.__cuda_array_interface__["shape"] == (2, 2)
    assert export(mapping.view(dtype="uint8", shape=16), dl_device=(2, 0), copy=False).ndim == 1
    assert mapping.__dlpack_device__() == (2, 0)
    assert read(*mapping.device_ptr_and_size(), stream) == words(1, 4)
    mapping.unmap(stream=stream)

    shared = glcuda.SharedBuffer(shape=4, dtype="int32", fallback=NEVER)
    assert glcuda.can_adopt(array=shared) and shared.transport() == glcuda.Transport.shared
    adopted = glcuda.SharedBuffer.adopt(array=shared, fallback=NEVER)
    assert adopted.device_ptr_and_size() == shared.device_ptr_and_size()
    group = glcuda.map(registered, [shared], stream=stream)
    assert isinstance(group, glcuda.MappingGroup) and len(group.views()) == 2
    group.unmap(stream=None)
    registered.unregister()


def test_images(gl):
    texture = gl.texture((2, 1), 4)
    registered = glcuda.RegisteredImage(
        image=texture.glo, target=TEXTURE_2D, access=glcuda.Access.read_write, fallback=NEVER
    )
    with registered.map() as view:
        assert view.extent(level=0) == (2, 1, 1) and view.array(index=0, level=0)
        assert view.surface(level=0, layer=0) and view.texture(
            level=0,
            layer=0,
            filter=glcuda.Filter.linear,
            address_mode=glcuda.AddressMode.wrap,
            normalized_coordinates=True,
            read_as_float=True,
            decode_srgb=False,
            mipmaps=False,
            mipmap_filter=glcuda.Filter.nearest,
        )
    registered.allow_resize()
    registered.unregister()

    image = glcuda.GLImage(image=texture.glo, target=TEXTURE_2D, fallback=NEVER)
    array = DeviceArray(np.array([[[1, 2, 3]]], np.uint8))
    options = {"axes": "HWC", "flip": True, "bgr": True, "level": 0}
    glcuda.copy(source=array, target=image, stream=None, origin=(0, 0), **options)
    batch = [glcuda.Copy(source=array, target=image, origin=(1, 0, 0), **options)]
    glcuda.copy_many(copies=batch, stream=None)
    assert texture.read() == bytes([3, 2, 1, 255] * 2)
    image.allow_resize()
    image.unregister()


def test_queues(gl, stream):
    options = {"policy": glcuda.QueuePolicy.in_order, "depth": 2, "fallback": NEVER}
    buffers = glcuda.FrameQueue(shape=4, dtype="uint8", **options)
    buffers.resize(size=8)
    with buffers.cuda_producer(stream=stream) as producer, producer.acquire(timeout=9) as frame:
        assert isinstance(producer, glcuda.QueueEnd) and isinstance(frame, glcuda.Frame)
        frame.publish()
    assert [(f.number(), f.size(), f.gl_handle() > 0) for f in buffers.gl_consumer()] == [
        (0, 8, True)
    ]

    images = glcuda.FrameQueue.of_images(size=(2, 2), gl_format=0x8058, **options)
    producer, consumer = images.gl_producer(), images.cuda_consumer(stream=stream)
    producer.try_acquire().release()
    producer.close()
    images.close()
    assert consumer.closed()
