"""A window that shows an ordinary tensor, live, while a network learns it on another thread."""

import time
from concurrent.futures import ThreadPoolExecutor

import glfw
import moderngl
import torch
from torch import nn

import glcuda

SIZE, STEPS = 512, 1500
glfw.init()
window = glfw.create_window(SIZE, SIZE, "glcuda", None, None)
glfw.make_context_current(window)
gl = moderngl.create_context()
queue = glcuda.FrameQueue.of_images((SIZE, SIZE), policy=glcuda.QueuePolicy.newest_only)

points = torch.cartesian_prod(*2 * [torch.linspace(-1, 1, SIZE, device="cuda")])
target = torch.stack([points[:, 0], points[:, 1], (6 * points.norm(dim=1)).cos()], 1)
model = nn.Sequential(
    nn.Linear(2, 256), nn.GELU(), nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 3)
).cuda()
optimizer = torch.optim.Adam(model.parameters(), 3e-3)


def train(producer: glcuda.QueueEnd | None) -> tuple[float, "torch.Tensor"]:
    start = shown = time.perf_counter()
    for step in range(STEPS):
        image = model(points)
        optimizer.zero_grad()
        nn.functional.mse_loss(image, target).backward()
        optimizer.step()
        due = time.perf_counter() > shown + 1 / 30 or step == STEPS - 1
        if producer and due and (frame := producer.try_acquire()):
            glcuda.copy(image.view(SIZE, SIZE, 3), frame, vmin=-1, vmax=1)
            frame.publish()
            shown = time.perf_counter()
    torch.cuda.synchronize()
    return time.perf_counter() - start, image.detach()


canvas = gl.simple_framebuffer((SIZE, SIZE))  # Keeps the picture from one swap to the next.
train(None)  # Warms up, for the comparison at the end.
with ThreadPoolExecutor(initializer=torch.cuda.synchronize) as pool:  # Starts CUDA on the thread.
    training = pool.submit(train, queue.cuda_producer())
    training.add_done_callback(lambda _: queue.close())
    for frame in queue.gl_consumer():
        source = gl.framebuffer(gl.external_texture(frame.gl_handle(), (SIZE, SIZE), 4, 0, "f1"))
        gl.copy_framebuffer(canvas, source)
        source.release()
        gl.copy_framebuffer(gl.screen, canvas)
        glfw.swap_buffers(window)
        glfw.poll_events()

watched, last = training.result()
gl.copy_framebuffer(gl.screen, canvas)
in_window = torch.from_dlpack(glcuda.read(gl.screen, dtype="float32", channels=3, vmin=-1, vmax=1))
torch.testing.assert_close(in_window.view(-1, 3), last.clamp(-1, 1), atol=1 / 254, rtol=0)
print(f"With the window, training took {watched / train(None)[0]:.3f}x as long.")
