// What an engine does apart from plain frames, with raw calls and with glcuda: it registers while
// GL is busy, streams meshes in, labels them, and resolves a multisampled G-buffer.
#include "compare.hpp"

#include <glcuda/copy.hpp>

#include <EGL/egl.h>

#include <deque>

using namespace bench;
using namespace test;

namespace {

/// Buffers that are registered and mapped together, in one of the two ways.
class Meshes {
public:
    explicit Meshes(bool raw) : raw_{raw} {}

    void add(GLuint buffer) {
        if (!raw_) {
            resources_.emplace_back(buffer);
            return;
        }
        try {
            handles_.push_back(registrations_.emplace_back(buffer).handle);
        } catch (const std::runtime_error&) {
            ++refused; // The driver refuses some small buffers that were filled by pointer.
        }
    }

    /// Gives the last buffer another size, as each way needs that done.
    void resize_last(GLuint buffer, const Bytes& contents) {
        if (raw_) {
            registrations_.pop_back();
            handles_.pop_back();
        }
        glNamedBufferData(buffer, static_cast<GLsizeiptr>(contents.size()), contents.data(),
                          GL_DYNAMIC_DRAW);
        if (raw_) add(buffer);
    }

    /// Maps all of them, and writes the word to the last.
    void frame(unsigned word) {
        if (raw_) {
            if (handles_.empty()) return;
            const auto count = static_cast<unsigned>(handles_.size());
            ok(cuGraphicsMapResources(count, handles_.data(), stream()));
            CUdeviceptr last = 0;
            for (const Raw& registration : registrations_) last = registration.pointer();
            write_word(last, word, stream());
            ok(cuGraphicsUnmapResources(count, handles_.data(), stream()));
        } else if (const auto mapping = glcuda::map(stream(), resources_)) {
            write_word(mapping[mapping.size() - 1].device_ptr(), word, stream());
        }
    }

    unsigned refused = 0; ///< How many buffers raw calls could not register.

private:
    bool raw_;
    std::deque<Raw> registrations_;
    std::vector<CUgraphicsResource> handles_;
    std::vector<glcuda::RegisteredBuffer<>> resources_;
};

template <class Work> double time_of(Work work) {
    const auto start = Clock::now();
    work();
    return microseconds(Clock::now() - start);
}

bool gl_sees(GLuint buffer, unsigned word) {
    gl_reads(buffer);
    return seen_by_gl() == word;
}

/// `measure(meshes)` returns a time, or a negative number if the data was wrong.
void compare_once(benchmark::State& state, const std::function<double(Meshes&)>& measure) {
    std::vector<double> times[2];
    unsigned refused = 0;
    while (state.KeepRunning())
        for (const bool raw : {true, false}) {
            drain();
            Meshes meshes{raw};
            if (times[raw].emplace_back(measure(meshes)) < 0) return fail(state, "a wrong result");
            refused = std::max(refused, meshes.refused);
        }
    state.counters = {{"raw_refused", refused}, {"glcuda_us", median(times[0])}};
    // Where raw calls refused some buffers they did less work, and the ratio favours them.
    state.counters["raw_us"] = median(times[1]);
    state.counters["over_raw"] = median(times[0]) / median(times[1]);
}

/// Queues about so many milliseconds of GL work.
void keep_gl_busy(int milliseconds) {
    static const GLuint program = compute_program(R"(
        layout(local_size_x = 1) in;
        layout(location = 0) uniform int steps;
        layout(std430, binding = 3) buffer Words { uint a, b; };
        void main() { for (int i = 0; i < steps; ++i) atomicAdd(a, atomicOr(b, 0u)); })");
    static const auto* const words = new Buffer{8};
    glUseProgram(program);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 3, *words);
    glUniform1i(0, 6000 * milliseconds);
    glDispatchCompute(1, 1, 1);
    glFlush();
}

enum class Fill { data, no_data, immutable, pointer, pointer_and_copied_from, staging_copy };

Buffer make_mesh(Fill fill, std::size_t size = 65536, GLenum usage = GL_DYNAMIC_DRAW) {
    Buffer mesh{0};
    glDeleteBuffers(1, &mesh.name);
    glCreateBuffers(1, &mesh.name);
    const Bytes contents(size);
    const auto bytes = static_cast<GLsizeiptr>(size);
    if (fill == Fill::immutable) glNamedBufferStorage(mesh, bytes, contents.data(), 0);
    else glNamedBufferData(mesh, bytes, fill == Fill::data ? contents.data() : nullptr, usage);
    glBindBuffer(GL_ARRAY_BUFFER, mesh);
    if (fill == Fill::staging_copy) write_buffer(mesh, contents);
    if (fill != Fill::pointer && fill != Fill::pointer_and_copied_from) return mesh;
    *static_cast<unsigned*>(glMapNamedBuffer(mesh, GL_WRITE_ONLY)) = 0;
    glUnmapNamedBuffer(mesh);
    if (fill == Fill::pointer_and_copied_from) use_on_gpu(mesh);
    return mesh;
}

// The host's time to register one buffer and map it, behind 30 ms of GL work or more.
void behind_busy_gl(benchmark::State& state, Fill fill, GLenum usage) {
    compare_once(state, [&](Meshes& meshes) {
        const Buffer mesh = make_mesh(fill, 1 << 20, usage);
        keep_gl_busy(30);
        const double time = time_of([&] {
            meshes.add(mesh);
            meshes.frame(1);
        });
        meshes.frame(2);
        return gl_sees(mesh, 2) ? time : -1;
    });
}

// 300 small buffers are registered, mapped once, and waited for.
void new_buffers(benchmark::State& state, Fill fill, GLenum usage) {
    compare_once(state, [&](Meshes& meshes) {
        std::vector<Buffer> buffers;
        while (buffers.size() < 300) buffers.push_back(make_mesh(fill, 4096, usage));
        drain();
        const double time = time_of([&] {
            for (const Buffer& buffer : buffers) meshes.add(buffer);
            meshes.frame(3);
            drain();
        });
        return meshes.refused > 0 || gl_sees(buffers.back(), 3) ? time : -1;
    });
}

std::vector<Buffer> labelled_meshes(Meshes& meshes) {
    std::vector<Buffer> buffers;
    while (buffers.size() < 200) {
        buffers.push_back(make_mesh(Fill::data));
        glObjectLabel(GL_BUFFER, buffers.back(), -1, "mesh");
        meshes.add(buffers.back());
    }
    return buffers;
}

} // namespace

#define FOR_FILL(function, fill, usage)                                                            \
    BENCHMARK_CAPTURE(function, fill##_##usage, Fill::fill, GL_##usage)                            \
        ->Iterations(5)                                                                            \
        ->UseRealTime()                                                                            \
        ->Unit(benchmark::kMillisecond)
#define BOTH_FOR_FILL(fill, usage)                                                                 \
    FOR_FILL(behind_busy_gl, fill, usage);                                                         \
    FOR_FILL(new_buffers, fill, usage)
BOTH_FOR_FILL(immutable, DYNAMIC_DRAW);
BOTH_FOR_FILL(data, DYNAMIC_DRAW);
BOTH_FOR_FILL(data, STATIC_DRAW);
BOTH_FOR_FILL(no_data, DYNAMIC_DRAW);
BOTH_FOR_FILL(no_data, DYNAMIC_COPY);
BOTH_FOR_FILL(pointer, DYNAMIC_DRAW);
BOTH_FOR_FILL(pointer, STATIC_DRAW);
BOTH_FOR_FILL(pointer_and_copied_from, DYNAMIC_DRAW);
BOTH_FOR_FILL(pointer_and_copied_from, STATIC_DRAW);
BOTH_FOR_FILL(staging_copy, DYNAMIC_DRAW);
BOTH_FOR_FILL(staging_copy, STATIC_DRAW);
BOTH_FOR_FILL(staging_copy, DYNAMIC_COPY);

COMPARISON(map_after_resize) {
    compare_once(state, [](Meshes& meshes) {
        const Buffer mesh = make_mesh(Fill::data);
        meshes.add(mesh);
        meshes.frame(1);
        drain();
        keep_gl_busy(30);
        const double time = time_of([&] {
            meshes.resize_last(mesh, Bytes(1 << 17));
            meshes.frame(2);
        });
        return gl_sees(mesh, 2) ? time : -1;
    });
}

// Each frame takes 3 ms of the host and 6 ms of GL, and brings two new meshes.
COMPARISON(streaming_meshes) {
    compare_once(state, [](Meshes& meshes) {
        constexpr unsigned frames = 10;
        std::vector<Buffer> buffers;
        const double time = time_of([&] {
            for (unsigned frame = 1; frame <= frames; ++frame) {
                for (const auto start = Clock::now(); microseconds(Clock::now() - start) < 3000;) {}
                for (int i = 0; i < 2; ++i) meshes.add(buffers.emplace_back(make_mesh(Fill::data)));
                meshes.frame(frame);
                keep_gl_busy(6);
            }
            drain();
        });
        return gl_sees(buffers.back(), frames) ? time / frames : -1;
    });
}

COMPARISON(labelled_meshes_without_errors) {
    constexpr EGLint no_error = 0x31B3;
    const EGLint attributes[] = {
        EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, no_error, EGL_TRUE, EGL_NONE};
    EGLDisplay display = gl_context().display();
    EGLContext context = eglCreateContext(display, nullptr, nullptr, attributes);
    if (eglMakeCurrent(display, nullptr, nullptr, context) == EGL_FALSE)
        return fail(state, "no context");
    compare_once(state, [](Meshes& meshes) {
        const std::vector<Buffer> buffers = labelled_meshes(meshes);
        const auto run = [&] {
            for (unsigned frame = 1; frame <= 20; ++frame)
                meshes.frame(frame), use_on_gpu(buffers[0]);
            drain();
        };
        run();
        const double time = time_of(run) / 20;
        return first_word(read_buffer(buffers.back())) == 20 ? time : -1;
    });
    gl_context().make_current();
    eglDestroyContext(display, context);
}

// The host's time for the first mapping of 200 labelled meshes that another context registered.
COMPARISON(meshes_from_a_loader) {
    const glcuda::HeadlessContext loader = gl_context().create_shared();
    compare_once(state, [&](Meshes& meshes) {
        loader.make_current();
        const std::vector<Buffer> buffers = labelled_meshes(meshes);
        glFinish();
        gl_context().make_current();
        const double time = time_of([&] { meshes.frame(4); });
        return gl_sees(buffers.back(), 4) ? time : -1;
    });
}

// Colour, normals and ids of 1080p with four samples, beside blits to registered textures.
COMPARISON(multisampled_g_buffer) {
    constexpr int width = 1920, height = 1080;
    const PixelFormat formats[] = {rgba8, {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, 4, 2}, r32ui};
    const glcuda::ElementType types[] = {glcuda::ElementType::uint8, glcuda::ElementType::float16,
                                         glcuda::ElementType::uint32};
    GLuint drawn = 0, resolved = 0, samples[3] = {};
    glCreateFramebuffers(1, &drawn);
    glCreateFramebuffers(1, &resolved);
    glCreateTextures(GL_TEXTURE_2D_MULTISAMPLE, 3, samples);
    std::deque<Image> flat;
    std::deque<Raw> raw;
    std::deque<DeviceMemory> memory;
    std::vector<CUgraphicsResource> handles;
    std::vector<glcuda::Copy> copies;
    const glcuda::GLFramebuffer source{drawn};
    for (unsigned i = 0; i < 3; ++i) {
        glTextureStorage2DMultisample(samples[i], 4, formats[i].internal, width, height, GL_TRUE);
        glNamedFramebufferTexture(drawn, GL_COLOR_ATTACHMENT0 + i, samples[i], 0);
        glNamedFramebufferTexture(
            resolved, GL_COLOR_ATTACHMENT0 + i,
            flat.emplace_back(formats[i], Shape{GL_TEXTURE_2D, width, height}), 0);
        handles.push_back(raw.emplace_back(flat[i], CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY).handle);
        void* target = memory.emplace_back(formats[i].size() * width * height).as<void>();
        copies.emplace_back(source.color(i),
                            glcuda::DeviceArray::interleaved(target, types[i], {width, height},
                                                             formats[i].channels));
    }
    const auto draw = [&](unsigned stamp) {
        glClearTexSubImage(samples[2], 0, 0, 0, 0, 8, 8, 1, GL_RED_INTEGER, GL_UNSIGNED_INT,
                           &stamp);
    };
    const auto by_hand = each_frame([&](unsigned stamp) {
        draw(stamp);
        for (unsigned i = 0; i < 3; ++i) {
            glNamedFramebufferReadBuffer(drawn, GL_COLOR_ATTACHMENT0 + i);
            glNamedFramebufferDrawBuffer(resolved, GL_COLOR_ATTACHMENT0 + i);
            glBlitNamedFramebuffer(drawn, resolved, 0, 0, width, height, 0, 0, width, height,
                                   GL_COLOR_BUFFER_BIT, GL_NEAREST);
        }
        cuGraphicsMapResources(3, handles.data(), stream());
        for (unsigned i = 0; i < 3; ++i) {
            CUDA_MEMCPY2D copy{};
            copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
            copy.srcArray = raw[i].array();
            copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
            copy.dstDevice = memory[i].address;
            copy.WidthInBytes = copy.dstPitch = formats[i].size() * width;
            copy.Height = height;
            cuMemcpy2DAsync(&copy, stream());
        }
        cuGraphicsUnmapResources(3, handles.data(), stream());
    });
    const auto ours =
        each_frame([&](unsigned stamp) { draw(stamp), glcuda::copy(stream(), copies); });
    const auto result = [&] { return first_word(read_device(memory[2].address, 4, stream())); };
    compare(state, {{"glcuda", ours, result, 10}, {"by_hand", by_hand, result, 10}});
    glDeleteTextures(3, samples);
}
