import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import (
    DeviceArray,
    export,
    fill,
    new_stream,
    read,
    read_shared,
    refused,
    start_cuda,
    words,
)

import glcuda


def test_a_cuda_thread_feeds_gl_in_order(gl, fallback):
    queue = glcuda.FrameQueue(16, "uint32", depth=3, fallback=fallback)

    def produce():
        start_cuda()
        stream = new_stream()
        with queue.cuda_producer(stream) as producer:
            for word in range(20):
                queue.resize(16 + word // 10)
                frame = producer.acquire()
                fill(*frame.device_ptr_and_size(), word, stream)
                frame.publish()

    with ThreadPoolExecutor() as pool, queue.gl_consumer() as consumer:
        producing = pool.submit(produce)
        seen = [read_shared(gl, f, 4 * f.size()) for f in consumer]
    producing.result()
    assert seen == [words(word, 16 + word // 10) for word in range(20)]


def test_gl_feeds_cuda_and_each_side_keeps_to_its_own(gl, stream):
    queue = glcuda.FrameQueue(4, "uint32")
    producer, consumer = queue.gl_producer(), queue.cuda_consumer(stream)
    producer.acquire().release()
    assert consumer.acquire(timeout=0.01) is None
    frame = producer.acquire()
    gl.copy_buffer(gl.external_buffer(frame.gl_handle(), 16), gl.buffer(words(9, 4)))
    with refused("wrong_access", "gl_handle"):
        export(frame)
    frame.publish()
    with consumer.acquire() as frame:
        assert frame.number() == 0 and export(frame, stream=stream).flags == 1
        assert read(*frame.device_ptr_and_size(), stream) == words(9, 4)
    with refused("not_mapped"):
        export(frame)


def test_frames_can_be_images(gl, stream):
    queue = glcuda.FrameQueue.of_images((8, 4))
    producer, consumer = queue.gl_producer(), queue.cuda_consumer(stream)
    frame = producer.acquire()
    gl.external_texture(frame.gl_handle(), (8, 4), 4, 0, "f1").write(bytes(range(128)))
    frame.publish()
    with consumer.acquire() as frame:
        assert frame.size() == (8, 4) and frame.extent() == (8, 4, 1)
        assert read(*glcuda.read(frame).device_ptr_and_size(), 0) == bytes(range(128))


def test_parts_travel_together_and_a_mesh_may_shrink(gl, stream, fallback):
    parts = [glcuda.ImagePart((2, 1)), glcuda.BufferPart((10, 3), "uint32")]
    queue = glcuda.FrameQueue.of_parts(parts, fallback=fallback)
    producer, consumer = queue.cuda_producer(stream), queue.gl_consumer()
    frame = producer.acquire()
    colour, mesh = frame.parts()
    mesh.truncate(2)
    glcuda.copy(DeviceArray(np.uint8([[[1, 2, 3], [4, 5, 6]]])), colour)
    glcuda.copy(DeviceArray(np.full((2, 3), 7, np.uint32)), mesh)
    frame.publish()
    with consumer.acquire() as frame:
        colour, mesh = frame.parts()
        texture = gl.external_texture(colour.gl_handle(), (2, 1), 4, 0, "f1")
        assert texture.read() == bytes([1, 2, 3, 255, 4, 5, 6, 255])
        assert mesh.size() == 2 and read_shared(gl, mesh, 24) == words(7, 6)
    with pytest.raises(TypeError, match="glcuda"):
        queue.resize("x")


def test_an_exception_on_one_side_reaches_the_other(gl, stream):
    queue = glcuda.FrameQueue(4)
    with pytest.raises(KeyError), queue.cuda_producer(stream):
        raise KeyError
    with refused("queue_failed"):
        queue.gl_consumer().acquire()


def test_waiting_releases_the_gil_and_can_be_interrupted(gl):
    consumer = glcuda.FrameQueue(4).gl_consumer()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        consumer.acquire()
    signal.signal(signal.SIGINT, previous)
    assert consumer.try_acquire() is None and not consumer.closed()
