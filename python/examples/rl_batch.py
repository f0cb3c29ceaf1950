"""One step of 256 environments, from moderngl's default context into three batch tensors."""

import time

import moderngl
import torch

import glcuda

SIDE, TILE = 16, 128
gl = moderngl.create_context(
    standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1"
)
size = (SIDE * TILE, SIDE * TILE)
atlases = gl.texture(size, 4), gl.depth_texture(size), gl.texture(size, 1, dtype="i4")
gl.framebuffer([atlases[0], atlases[2]], atlases[1]).use()
gl.enable(moderngl.DEPTH_TEST)
program = gl.program(
    vertex_shader="""#version 330
    flat out int id;
    void main() {  // A square that covers the tile of one environment.
        id = gl_InstanceID;
        vec2 corner = vec2(id % 16 + gl_VertexID % 2, id / 16 + gl_VertexID / 2);
        gl_Position = vec4(corner / 8 - 1, id / 256.0 - 1, 1);
    }""",
    fragment_shader="""#version 330
    flat in int id;
    layout(location = 0) out vec4 colour;
    layout(location = 1) out int label;
    void main() { colour = vec4(id / 255.0, 0, 1, 1); label = id; }""",
)

colour = torch.empty(SIDE * SIDE, 3, TILE, TILE, device="cuda")
depth = torch.empty(SIDE * SIDE, TILE, TILE, device="cuda")
ids = torch.empty_like(depth, dtype=torch.int32)
copies = [
    glcuda.Copy(atlas, batch, axes="NCHW" if batch is colour else "NHW", flip=True)
    for atlas, batch in zip(atlases, (colour, depth, ids), strict=True)
]

gl.clear()
gl.vertex_array(program, []).render(moderngl.TRIANGLE_STRIP, 4, instances=SIDE * SIDE)
glcuda.copy_many(copies)

expected = torch.arange(SIDE * SIDE, device="cuda").view(-1, 1, 1).expand_as(ids)
assert torch.equal(ids, expected) and torch.allclose(colour[:, 0], expected / 255)
assert torch.allclose(depth, expected / 512, atol=1e-6) and colour[:, 2].min() == 1

start = time.perf_counter()
for _ in range(200):
    glcuda.copy_many(copies)
torch.cuda.synchronize()
print(f"GL {gl.version_code}: the three copies take {5 * (time.perf_counter() - start):.3f} ms.")
