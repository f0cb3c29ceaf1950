// Ordinary uses of a registered buffer, crossed with ordinary ways to make one. Each cell runs with
// raw calls and with glcuda, and every frame's data is checked on both sides.
#include "compare.hpp"

#include <glcuda/mapping.hpp>

#include <cstdio>
#include <cstring>
#include <optional>

using namespace bench;
using namespace test;

namespace {

constexpr GLsizeiptr size = 8 << 20;
constexpr unsigned slow_frames = 6, timed_frames = 12, frames = slow_frames + timed_frames;

enum class Fill {
    none,
    data,
    pointer,
    read_write_pointer,
    invalidating_pointer,
    data_read_back,
    staging_copy
};

struct Origin {
    const char* name;
    GLenum usage; ///< 0 for immutable storage.
    GLbitfield flags;
    Fill fill;

    [[nodiscard]] bool allows(GLbitfield flag) const { return usage != 0 || (flags & flag) != 0; }
};

constexpr GLbitfield every_flag = GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_DYNAMIC_STORAGE_BIT;
constexpr Origin origins[] = {{"static", GL_STATIC_DRAW, 0, Fill::data},
                              {"dynamic", GL_DYNAMIC_DRAW, 0, Fill::data},
                              {"no data", GL_DYNAMIC_DRAW, 0, Fill::none},
                              {"copy", GL_DYNAMIC_COPY, 0, Fill::data},
                              {"copy, none", GL_DYNAMIC_COPY, 0, Fill::none},
                              {"read", GL_STREAM_READ, 0, Fill::none},
                              {"staged", GL_STATIC_DRAW, 0, Fill::staging_copy},
                              {"was read", GL_DYNAMIC_DRAW, 0, Fill::data_read_back},
                              {"pointer", GL_DYNAMIC_DRAW, 0, Fill::pointer},
                              {"static ptr", GL_STATIC_DRAW, 0, Fill::pointer},
                              {"copy ptr", GL_DYNAMIC_COPY, 0, Fill::pointer},
                              {"rw pointer", GL_DYNAMIC_DRAW, 0, Fill::read_write_pointer},
                              {"invalidate", GL_STREAM_DRAW, 0, Fill::invalidating_pointer},
                              {"immutable", 0, GL_DYNAMIC_STORAGE_BIT, Fill::data},
                              {"imm. ptr", 0, GL_MAP_WRITE_BIT, Fill::pointer},
                              {"imm. all", 0, every_flag, Fill::data}};

enum class Write { none, upload, gl_copy, pointer, orphan };
enum class Read { never, once, always };

struct Habit {
    const char* name;
    Write write;
    Read read;

    [[nodiscard]] bool suits(const Origin& origin) const {
        if (write == Write::orphan) return origin.usage != 0 && origin.usage != GL_STREAM_READ;
        if (write == Write::pointer) return origin.allows(GL_MAP_WRITE_BIT);
        return write != Write::upload || origin.allows(GL_DYNAMIC_STORAGE_BIT);
    }
};

constexpr Habit habits[] = {
    {"nothing", Write::none, Read::never},          {"one read-back", Write::none, Read::once},
    {"read-backs", Write::none, Read::always},      {"uploads", Write::upload, Read::never},
    {"uploads, a read", Write::upload, Read::once}, {"GL copies", Write::gl_copy, Read::never},
    {"copies, a read", Write::gl_copy, Read::once}, {"orphaning", Write::orphan, Read::never},
    {"pointer writes", Write::pointer, Read::never}};

/// Draws one point from a buffer. The vertex shader logs the word that it was given.
class Drawing {
public:
    Drawing() {
        const char* source = R"(#version 450
            layout(location = 0) in uint word;
            layout(location = 0) uniform uint frame;
            layout(std430, binding = 2) buffer Log { uint seen[]; };
            out gl_PerVertex { vec4 gl_Position; };
            void main() { seen[frame] = word; gl_Position = vec4(2); })";
        program_ = glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source);
        glCreateVertexArrays(1, &vertices_);
        glBindVertexArray(vertices_);
        glEnableVertexArrayAttrib(vertices_, 0);
        glVertexArrayAttribIFormat(vertices_, 0, 1, GL_UNSIGNED_INT, 0);
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 2, log_);
        glEnable(GL_RASTERIZER_DISCARD);
    }
    Drawing(const Drawing&) = delete;
    ~Drawing() {
        glDisable(GL_RASTERIZER_DISCARD);
        glDeleteVertexArrays(1, &vertices_);
    }

    void draw(GLuint buffer, unsigned frame = 0) const {
        glVertexArrayVertexBuffer(vertices_, 0, buffer, 0, 4);
        glUseProgram(program_);
        glUniform1ui(0, frame);
        glDrawArrays(GL_POINTS, 0, 1);
    }

    [[nodiscard]] Bytes seen() const {
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        return read_buffer(log_);
    }

private:
    Image target_;
    Framebuffer framebuffer_{target_, GL_TEXTURE_2D};
    Buffer log_{std::size_t{4} * frames};
    GLuint program_ = 0, vertices_ = 0;
};

unsigned read_back(GLuint buffer) {
    unsigned word = 0;
    glGetNamedBufferSubData(buffer, 0, 4, &word);
    return word;
}

void write_by_pointer(GLuint buffer, unsigned word, GLbitfield more = 0) {
    *static_cast<unsigned*>(glMapNamedBufferRange(buffer, 0, 4, GL_MAP_WRITE_BIT | more)) = word;
    glUnmapNamedBuffer(buffer);
}

GLuint make_buffer(const Origin& origin, const Drawing& drawing) {
    static const Bytes zeros(size);
    const Fill fill = origin.fill;
    const void* data = fill == Fill::data || fill == Fill::data_read_back ? zeros.data() : nullptr;
    GLuint buffer = 0;
    glCreateBuffers(1, &buffer);
    if (origin.usage != 0) glNamedBufferData(buffer, size, data, origin.usage);
    else glNamedBufferStorage(buffer, size, data, origin.flags);
    if (fill == Fill::none || fill == Fill::data) return buffer;
    if (fill == Fill::staging_copy) write_buffer(buffer, Bytes(4096));
    if (fill == Fill::pointer) write_by_pointer(buffer, 0);
    if (fill == Fill::read_write_pointer) write_by_pointer(buffer, 0, GL_MAP_READ_BIT);
    if (fill == Fill::invalidating_pointer)
        write_by_pointer(buffer, 0, GL_MAP_INVALIDATE_BUFFER_BIT);
    drawing.draw(buffer);
    if (fill == Fill::data_read_back) read_back(buffer);
    return buffer;
}

enum class Way { raw, glcuda };

struct Cell {
    double time = 0;
    bool right = true;
};

/// In each frame, CUDA logs the buffer's first word and replaces it, the habit follows, and GL
/// draws. In the first frames CUDA is slow, so that whatever could overtake it does.
Cell run_cell(const Origin& origin, const Habit& habit, Way way, const Drawing& drawing) {
    const GLuint buffer = make_buffer(origin, drawing);
    const Buffer source{4};
    const DeviceMemory log{std::size_t{4} * frames};
    std::optional<Raw> raw;
    glcuda::RegisteredBuffer<> ours;
    if (way == Way::raw) raw.emplace(buffer);
    else ours = decltype(ours){buffer};

    Cell cell;
    Words expected(frames);
    Clock::time_point start;
    for (unsigned frame = 0; frame < frames; ++frame) {
        if (frame == slow_frames) drain(), start = Clock::now();
        const auto work = [&](CUdeviceptr address) {
            if (frame < slow_frames) stall(stream(), 700);
            copy_word(log.address + std::size_t{4} * frame, address);
            write_word(address, expected[frame] = 1000 + frame, stream());
        };
        if (raw) raw->map(), work(raw->pointer()), raw->unmap();
        else if (const auto mapping = ours.map(stream())) work(mapping.view().device_ptr());

        if (habit.read == Read::always || (habit.read == Read::once && frame == 2))
            cell.right = read_back(buffer) == expected[frame] && cell.right;
        if (habit.write == Write::gl_copy) glCopyNamedBufferSubData(source, buffer, 0, 64, 4);
        if (habit.write == Write::orphan) glNamedBufferData(buffer, size, nullptr, origin.usage);
        if (habit.write == Write::orphan || habit.write == Write::upload)
            glNamedBufferSubData(buffer, 0, 4, &(expected[frame] += 1000));
        if (habit.write == Write::pointer) write_by_pointer(buffer, expected[frame] += 1000);
        drawing.draw(buffer, frame);
    }
    drain();
    cell.time = microseconds(Clock::now() - start) / timed_frames;
    const Bytes by_cuda = read_device(log.address + 4, std::size_t{4} * (frames - 1), stream()),
                by_gl = drawing.seen();
    cell.right = cell.right && std::memcmp(by_gl.data(), expected.data(), by_gl.size()) == 0 &&
                 std::memcmp(by_cuda.data(), expected.data(), by_cuda.size()) == 0;
    raw.reset();
    ours = {};
    glDeleteBuffers(1, &buffer);
    return cell;
}

/// The quickest of some runs, since one short run is easily disturbed. All of them must be right.
Cell best_cell(const Origin& origin, const Habit& habit, Way way, const Drawing& drawing) {
    const Cell first = run_cell(origin, habit, way, drawing),
               second = run_cell(origin, habit, way, drawing);
    return {std::min(first.time, second.time), first.right && second.right};
}

void buffer_habits(benchmark::State& state) {
    const Drawing drawing;
    double cells = 0, raw_wrong = 0, wrong = 0, worst = 0, best = 1;
    std::printf("Microseconds a frame, as raw/glcuda. ! marks wrong data.\n%-16s", "");
    for (const Origin& origin : origins) std::printf("%13s", origin.name);
    while (state.KeepRunning())
        for (const Habit& habit : habits) {
            std::printf("\n%-16s", habit.name);
            for (const Origin& origin : origins) {
                char text[40] = "-";
                if (habit.suits(origin)) {
                    const Cell raw = best_cell(origin, habit, Way::raw, drawing),
                               ours = best_cell(origin, habit, Way::glcuda, drawing);
                    ++cells, raw_wrong += !raw.right, wrong += !ours.right;
                    if (raw.right) worst = std::max(worst, ours.time / raw.time);
                    best = std::min(best, ours.time / raw.time);
                    std::snprintf(text, sizeof text, "%.0f%s/%.0f%s", raw.time,
                                  raw.right ? "" : "!", ours.time, ours.right ? "" : "!");
                }
                std::printf("%13s", text);
            }
        }
    std::printf("\n");
    state.counters = {{"cells", cells},
                      {"raw_wrong", raw_wrong},
                      {"worst_over_raw", worst},
                      {"best_over_raw", best}};
    if (wrong != 0) fail(state, "glcuda gave wrong data");
}

} // namespace

BENCHMARK(buffer_habits)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);
