// Plays a sequence on a real buffer, and compares everything that is read with a list of bytes.
#pragma once

#include "sequence.hpp"
#include "stage.hpp"

#include <glcuda/mapping.hpp>

#include <cstring>

namespace sequences {

/// Who takes CUDA's turns. In plain GL, a copy between two glFinish stands in for each.
enum class Way { plain_gl, raw_calls, glcuda };

class Player {
public:
    /// The stage's context must be current. `log` takes what CUDA reads: 24 times the buffer.
    Player(const Stage& stage, const Sequence& sequence, Way way, CUdeviceptr log)
        : stage_{stage}, sequence_{sequence}, way_{way}, log_{log}, usage_{sequence.usage},
          by_name_{sequence.by_name && !stage.es}, expected_(sequence.size, next_value()) {
        for (unsigned i = 0; i < sequence.neighbours; ++i)
            helpers_.push_back(stage.buffer_in_heap());
        (by_name_ ? glCreateBuffers : glGenBuffers)(1, &buffer_);
        if (usage_ != 0) store(expected_.data());
        else store_immutably();
    }

    Player(const Player&) = delete;

    ~Player() {
        drop_resource();
        glDeleteBuffers(1, &buffer_);
        glDeleteBuffers(static_cast<GLsizei>(helpers_.size()), helpers_.data());
    }

    /// Describes the first thing that went wrong, if anything did.
    std::string play() {
        try {
            for (const Step& step : sequence_.steps) {
                ++step_number_;
                if (choose_bytes(step)) perform(step);
                if (const GLenum error = glGetError()) note("GL error " + std::to_string(error));
            }
            choose_bytes({Operation::copy_out});
            copy_out();
        } catch (const std::runtime_error& error) {
            note(error.what());
        }
        for (const Reading& reading : readings_) compare(fetch(reading).data(), reading.expected);
        return mistake_;
    }

private:
    using Bytes = test::Bytes;
    using O = Operation;
    static constexpr GLenum target = GL_ARRAY_BUFFER;
    static constexpr unsigned char unknown = 0, flip_bit = 0x80;

    /// What the GPU has been asked to read. It is compared at the end, so that nothing waits.
    struct Reading {
        GLuint helper;
        CUdeviceptr address;
        Bytes expected;
    };

    /// Old data must not pass for new, even that of an earlier sequence.
    static unsigned char next_value() {
        static unsigned count = 0;
        return static_cast<unsigned char>(1 + count++ % 127);
    }

    void perform(const Step& step) {
        switch (step.operation) {
        case O::make_resource: return make_resource();
        case O::drop_resource: return drop_resource();
        case O::cuda_write: return take_turn(false, true);
        case O::cuda_read: return take_turn(true, false);
        case O::slow_cuda_turn: return take_turn(true, true);
        case O::upload: return upload();
        case O::pointer_write: return write_by_pointer(0);
        case O::pointer_replace_range: return write_by_pointer(GL_MAP_INVALIDATE_RANGE_BIT);
        case O::pointer_replace_all: return write_by_pointer(GL_MAP_INVALIDATE_BUFFER_BIT);
        case O::clear: return clear();
        case O::copy_in: return begin_write(), copy_in();
        case O::shader_write: return begin_write(), change_words(0, word());
        case O::shader_flip: return flip();
        case O::pack_pixels: return pack_pixels();
        case O::feedback: return begin_write(), feed(stage_.feed_constant, buffer_, offset_);
        case O::pointer_read: return read_by_pointer();
        case O::read_back: return read_back();
        case O::copy_out: return copy_out();
        case O::shader_read: return read_by_shader();
        case O::unpack_pixels: return unpack_pixels();
        case O::draw: return draw();
        case O::invalidate: return invalidate();
        case O::finish: return glFinish();
        case O::flush: return glFlush();
        case O::switch_context: return stage_.switch_context();
        default: return respecify(step);
        }
    }

    /// False if the step needs whole words, and its part has none.
    bool choose_bytes(const Step& step) {
        const std::size_t size = expected_.size(), word = std::min<std::size_t>(size, 4);
        const std::pair<std::size_t, std::size_t> parts[] = {{0, size},
                                                             {0, word},
                                                             {size / 4, size - size / 4},
                                                             {size - word, size},
                                                             {0, (size + 1) / 2}};
        auto [first, end] = parts[static_cast<int>(step.part)];
        const O what = step.operation;
        const bool pixels = what == O::pack_pixels || what == O::unpack_pixels;
        if (pixels || what == O::shader_write || what == O::shader_flip || what == O::shader_read ||
            what == O::feedback || what == O::draw) {
            first -= first % 4;
            end = std::min(end - end % 4, first + (pixels ? 4 * Stage::row_texels : 1 << 18));
        }
        offset_ = static_cast<GLintptr>(first);
        length_ = static_cast<GLsizeiptr>(end) - offset_;
        return length_ > 0;
    }

    [[nodiscard]] unsigned char* part() { return expected_.data() + offset_; }
    [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(length_); }
    [[nodiscard]] GLsizei words() const { return static_cast<GLsizei>(length_ / 4); }
    [[nodiscard]] GLuint word() { return *part() * 0x01010101U; }
    [[nodiscard]] void* buffer_offset() const { return reinterpret_cast<void*>(offset_); }
    [[nodiscard]] bool allows(GLbitfield flag) const {
        return usage_ != 0 || (sequence_.flags & flag) != 0;
    }

    void note(const std::string& what) {
        if (mistake_.empty())
            mistake_ = "after " + std::to_string(step_number_) + " steps: " + what;
    }

    void compare(const unsigned char* found, const Bytes& expected) {
        const auto wrong = std::mismatch(expected.begin(), expected.end(), found,
                                         [](auto a, auto b) { return a == unknown || a == b; });
        if (wrong.first != expected.end())
            note("a read gave " + std::to_string(*wrong.second) + ", not " +
                 std::to_string(*wrong.first));
    }

    Bytes fetch(const Reading& reading) {
        const std::size_t size = reading.expected.size();
        if (reading.helper == 0) return test::read_device(reading.address, size, test::stream());
        glFinish();
        glBindBuffer(GL_COPY_READ_BUFFER, reading.helper);
        const auto* mapped = static_cast<const unsigned char*>(glMapBufferRange(
            GL_COPY_READ_BUFFER, 0, static_cast<GLsizeiptr>(size), GL_MAP_READ_BIT));
        Bytes found(mapped, mapped + size);
        glUnmapBuffer(GL_COPY_READ_BUFFER);
        return found;
    }

    GLuint make_helper(const void* data, GLenum usage) {
        glGenBuffers(1, &helpers_.emplace_back());
        glBindBuffer(GL_COPY_WRITE_BUFFER, helpers_.back());
        glBufferData(GL_COPY_WRITE_BUFFER, length_, data, usage);
        return helpers_.back();
    }

    /// A buffer that is to receive the chosen bytes.
    GLuint make_receiver() {
        readings_.push_back({make_helper(nullptr, GL_STREAM_READ), 0, {part(), part() + length_}});
        return helpers_.back();
    }

    void order_write() {
        if (std::exchange(gl_has_written_, true) && sequence_.finishes_between_writes) glFinish();
    }

    void begin_write() {
        order_write();
        std::memset(part(), next_value(), bytes());
    }

    // CUDA's side.

    void make_resource() {
        if (way_ == Way::glcuda && !resource_)
            resource_ = glcuda::RegisteredBuffer<>{buffer_, test::transports()[0]};
        if (way_ == Way::raw_calls && raw_ == nullptr)
            test::ok(cuGraphicsGLRegisterBuffer(&raw_, buffer_, 0));
    }

    void drop_resource() {
        resource_ = {};
        if (raw_ != nullptr) cuGraphicsUnregisterResource(std::exchange(raw_, nullptr));
    }

    glcuda::ScopedMapping<glcuda::RegisteredBuffer<>> map() {
        if (!sequence_.maps_during_feedback) return resource_.map(test::stream());
        stage_.begin_idle_feedback();
        auto mapping = resource_.map(test::stream());
        glEndTransformFeedback();
        return mapping;
    }

    void take_turn(bool reads, bool writes) {
        make_resource();
        gl_has_written_ = false;
        if (way_ == Way::glcuda) {
            const auto mapping = map();
            return work(mapping.view().device_ptr(), mapping.view().size(), reads, writes);
        }
        if (way_ == Way::raw_calls) {
            // Any later call on a registration whose map has failed crashes the driver.
            CUgraphicsResource raw = std::exchange(raw_, nullptr);
            test::ok(cuGraphicsMapResources(1, &raw, test::stream()));
            raw_ = raw;
            CUdeviceptr address = 0;
            std::size_t size = 0;
            test::ok(cuGraphicsResourceGetMappedPointer(&address, &size, raw));
            work(address, size, reads, writes);
            return test::ok(cuGraphicsUnmapResources(1, &raw, test::stream()));
        }
        glFinish();
        if (reads) copy_out();
        if (writes) std::memset(part(), next_value(), bytes()), copy_in();
        glFinish();
    }

    void work(CUdeviceptr address, std::size_t size, bool reads, bool writes) {
        if (size != expected_.size())
            return note("the view has " + std::to_string(size) + " bytes");
        address += static_cast<CUdeviceptr>(offset_);
        if (reads && writes) test::stall(test::stream(), 800);
        if (reads) {
            readings_.push_back({0, log_, {part(), part() + length_}});
            test::ok(cuMemcpyDtoDAsync(log_, address, bytes(), test::stream()));
            log_ += bytes();
        }
        if (!writes) return;
        std::memset(part(), next_value(), bytes());
        test::ok(cuMemsetD8Async(address, *part(), bytes(), test::stream()));
    }

    // GL's side.

    void store(const void* data) const {
        const auto size = static_cast<GLsizeiptr>(expected_.size());
        if (by_name_) return glNamedBufferData(buffer_, size, data, usage_);
        glBindBuffer(target, buffer_);
        glBufferData(target, size, data, usage_);
    }

    void store_immutably() {
        choose_bytes({Operation::refill});
        const auto storage =
            reinterpret_cast<PFNGLBUFFERSTORAGEPROC>(glcuda::HeadlessContext::get_proc_address(
                stage_.es ? "glBufferStorageEXT" : "glBufferStorage"));
        if (by_name_) glNamedBufferStorage(buffer_, length_, part(), sequence_.flags);
        else glBindBuffer(target, buffer_), storage(target, length_, part(), sequence_.flags);
        if ((sequence_.flags & GL_MAP_PERSISTENT_BIT) != 0)
            persistent_ = pointer(sequence_.flags & ~GLbitfield{GL_DYNAMIC_STORAGE_BIT});
    }

    void respecify(const Step& step) {
        if (usage_ == 0) return;
        const auto choice = static_cast<std::size_t>(step.part);
        const std::size_t sizes[] = {3, 4, 1024, 70000, 1};
        const auto is = [&](O what) {
            return step.operation == what || step.operation == O::recycle;
        };
        const bool orphans = is(O::orphan), resizes = is(O::resize);
        if (resizes && way_ == Way::raw_calls) drop_resource();
        if (is(O::change_usage)) usage_ = usages[(usage_ + 2 * choice) % 9];
        order_write();
        expected_.assign(resizes ? sizes[choice] : expected_.size(),
                         orphans ? unknown : next_value());
        store(orphans ? nullptr : expected_.data());
    }

    void invalidate() {
        if (stage_.es || persistent_ != nullptr) return;
        glInvalidateBufferData(buffer_);
        expected_.assign(expected_.size(), unknown);
    }

    [[nodiscard]] unsigned char* pointer(GLbitfield access) const {
        if (!by_name_) glBindBuffer(target, buffer_);
        void* mapped = by_name_ ? glMapNamedBufferRange(buffer_, offset_, length_, access)
                                : glMapBufferRange(target, offset_, length_, access);
        if (mapped == nullptr) throw std::runtime_error{"GL did not map the buffer"};
        return static_cast<unsigned char*>(mapped);
    }

    void end_pointer() const { by_name_ ? glUnmapNamedBuffer(buffer_) : glUnmapBuffer(target); }

    void write_by_pointer(GLbitfield more) {
        if (!allows(GL_MAP_WRITE_BIT)) return;
        if (more == GL_MAP_INVALIDATE_BUFFER_BIT && persistent_ == nullptr)
            expected_.assign(expected_.size(), unknown);
        begin_write();
        if (persistent_ == nullptr)
            return std::memcpy(pointer(GL_MAP_WRITE_BIT | more), part(), bytes()), end_pointer();
        glFinish();
        test::ok(cuStreamSynchronize(test::stream()));
        std::memcpy(persistent_ + offset_, part(), bytes());
    }

    void read_by_pointer() {
        if (!allows(GL_MAP_READ_BIT)) return;
        compare(pointer(GL_MAP_READ_BIT), {part(), part() + length_});
        end_pointer();
    }

    void read_back() {
        if (stage_.es) return;
        Bytes found(bytes());
        if (by_name_) glGetNamedBufferSubData(buffer_, offset_, length_, found.data());
        else
            glBindBuffer(target, buffer_),
                glGetBufferSubData(target, offset_, length_, found.data());
        compare(found.data(), {part(), part() + length_});
    }

    void upload() {
        if (!allows(GL_DYNAMIC_STORAGE_BIT)) return;
        begin_write();
        if (by_name_) glNamedBufferSubData(buffer_, offset_, length_, part());
        else glBindBuffer(target, buffer_), glBufferSubData(target, offset_, length_, part());
    }

    void clear() {
        if (stage_.es) return;
        begin_write();
        if (!by_name_) glBindBuffer(target, buffer_);
        (by_name_ ? glClearNamedBufferSubData
                  : glClearBufferSubData)(by_name_ ? buffer_ : target, GL_R8UI, offset_, length_,
                                          GL_RED_INTEGER, GL_UNSIGNED_BYTE, part());
    }

    void copy(GLuint from, GLintptr source, GLuint to, GLintptr destination) const {
        if (by_name_) return glCopyNamedBufferSubData(from, to, source, destination, length_);
        glBindBuffer(GL_COPY_READ_BUFFER, from);
        glBindBuffer(GL_COPY_WRITE_BUFFER, to);
        glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, source, destination,
                            length_);
    }

    void copy_in() { copy(make_helper(part(), GL_STATIC_DRAW), 0, buffer_, offset_); }
    void copy_out() { copy(buffer_, offset_, make_receiver(), 0); }

    void dispatch(GLuint program, GLuint kept_bits, GLuint flipped_bits) const {
        const auto count = static_cast<GLuint>(words());
        glUseProgram(program);
        glUniform4ui(0, static_cast<GLuint>(offset_ / 4), count, kept_bits, flipped_bits);
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer_);
        glDispatchCompute((count + 63) / 64, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        for (const GLuint index : {0U, 1U}) glBindBufferBase(GL_SHADER_STORAGE_BUFFER, index, 0);
    }

    void change_words(GLuint kept, GLuint flipped) const {
        dispatch(stage_.change_words, kept, flipped);
    }

    void flip() {
        order_write();
        std::for_each(part(), part() + length_, [](unsigned char& byte) {
            if (byte != unknown) byte ^= flip_bit;
        });
        change_words(~0U, flip_bit * 0x01010101U);
    }

    void read_by_shader() {
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, make_receiver());
        dispatch(stage_.read_words, 0, 0);
    }

    void fill_row(const void* pixels) const {
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, words(), 1, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    }

    void pack_row(GLuint buffer, void* offset) const {
        glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
        glReadPixels(0, 0, words(), 1, GL_RGBA, GL_UNSIGNED_BYTE, offset);
        glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    }

    void pack_pixels() {
        begin_write();
        fill_row(part());
        pack_row(buffer_, buffer_offset());
    }

    void unpack_pixels() {
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer_);
        fill_row(buffer_offset());
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
        pack_row(make_receiver(), nullptr);
    }

    void feed(GLuint program, GLuint receiver, GLintptr offset) {
        glUseProgram(program);
        if (program == stage_.feed_constant) glUniform4ui(0, word(), 0, 0, 0);
        glBindBufferRange(GL_TRANSFORM_FEEDBACK_BUFFER, 0, receiver, offset, length_);
        glEnable(GL_RASTERIZER_DISCARD);
        glBeginTransformFeedback(GL_POINTS);
        glDrawArrays(GL_POINTS, 0, words());
        glEndTransformFeedback();
        glDisable(GL_RASTERIZER_DISCARD);
        glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0);
    }

    void draw() {
        glBindBuffer(GL_ARRAY_BUFFER, buffer_);
        glVertexAttribIPointer(0, 1, GL_UNSIGNED_INT, 0, buffer_offset());
        glEnableVertexAttribArray(0);
        feed(stage_.feed_vertices, make_receiver(), 0);
        glDisableVertexAttribArray(0);
    }

    const Stage& stage_;
    const Sequence& sequence_;
    Way way_;
    CUdeviceptr log_;
    GLenum usage_;
    bool by_name_, gl_has_written_ = false;
    Bytes expected_;
    GLuint buffer_ = 0;
    GLintptr offset_ = 0;
    GLsizeiptr length_ = 0;
    unsigned char* persistent_ = nullptr;
    glcuda::RegisteredBuffer<> resource_;
    CUgraphicsResource raw_ = nullptr;
    std::vector<GLuint> helpers_;
    std::vector<Reading> readings_;
    unsigned step_number_ = 0;
    std::string mistake_;
};

} // namespace sequences
