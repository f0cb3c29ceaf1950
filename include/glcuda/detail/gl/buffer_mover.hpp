#pragma once

#include <glcuda/detail/gl/debug_listener.hpp>
#include <glcuda/detail/gl/pixels.hpp>

GLCUDA_BEGIN_DETAIL

/// NVIDIA's GL moves a buffer between device and host memory by how it has been used. These are the
/// uses that steer it. None changes the contents, and GL must not have the buffer mapped.
class BufferMover {
public:
    explicit BufferMover(unsigned buffer) : buffer_{buffer} {}

    /// Gives GL a pending command that reads the buffer.
    void make_busy(const GL& api) { copy_byte(api, buffer_, one_byte(api)); }

    /// Brings back a buffer that the host was reading, once the driver has failed to register it.
    void write_by_gpu(const GL& api) {
        make_busy(api);
        copy_byte(api, one_byte_.get(), buffer_);
        api.finish();
    }

    /// The system heap is where GL puts a buffer that the host writes by pointer. Only its debug
    /// output tells where one is, at some uses of it, and seldom if it is registered or several
    /// contexts use it. False if it says during `use` that the buffer is elsewhere.
    template <class Use> [[nodiscard]] bool may_be_in_system_heap(const GL& api, Use use) {
        const std::string other = text("object ", one_byte(api), " (");
        const auto is_elsewhere = [&](const char* message) {
            const auto has = [&](const char* words) {
                return std::strstr(message, words) != nullptr;
            };
            return !has(other.c_str()) && (has("will use VIDEO") || has("will use DMA CACHED"));
        };
        DebugListener listener{api, is_elsewhere};
        use();
        return !listener.stop();
    }

    /// Has GL bring it out at the driver's next map, as GL does after an upload that had to wait,
    /// or after a read-back. Nothing else may be writing to it.
    void leave_system_heap(const GL& api, bool takes_uploads) {
        const GLErrorTrap trap{api};
        GLScope scope{api};
        scope.bind_buffer(gl::copy_write_buffer, buffer_);
        if (unsigned char byte = 0; !takes_uploads) {
            api.get_buffer_sub_data(gl::copy_write_buffer, 0, 1, &byte);
        } else if (read_first_byte(api, byte)) {
            make_busy(api);
            api.buffer_sub_data(gl::copy_write_buffer, 0, 1, &byte);
        }
    }

    /// Asking for a GPU address fixes storage wherever it is. This gives a mutable buffer storage
    /// that can move again.
    void replace_storage(const GL& api, std::size_t bytes, const Attempt& attempt) const {
        constexpr const char* advice = "Drop the tensors of earlier mappings first.";
        const GLErrorTrap trap{api};
        const auto usage = static_cast<unsigned>(buffer_parameter(api, buffer_, gl::buffer_usage));
        const GLName kept = make_buffer(api, bytes, nullptr, gl::dynamic_copy);
        GLScope scope{api};
        scope.bind_buffer(gl::copy_read_buffer, buffer_);
        scope.bind_buffer(gl::copy_write_buffer, kept.get());
        api.copy_buffer_sub_data(gl::copy_read_buffer, gl::copy_write_buffer, 0, 0, as_size(bytes));
        trap.check(attempt, advice);
        api.buffer_data(gl::copy_read_buffer, as_size(bytes), nullptr, usage);
        api.copy_buffer_sub_data(gl::copy_write_buffer, gl::copy_read_buffer, 0, 0, as_size(bytes));
        trap.check(attempt, advice);
    }

private:
    unsigned one_byte(const GL& api) {
        if (!one_byte_) one_byte_ = make_buffer(api, 1, nullptr, gl::dynamic_copy);
        return one_byte_.get();
    }

    /// Through a copy, so that GL sees no read-back of the buffer.
    bool read_first_byte(const GL& api, unsigned char& byte) const {
        const GLName relay = make_buffer(api, 1, nullptr, gl::stream_draw);
        copy_byte(api, buffer_, relay.get());
        GLScope scope{api};
        scope.bind_buffer(gl::copy_read_buffer, relay.get());
        const void* mapped = api.map_buffer_range(gl::copy_read_buffer, 0, 1, gl::map_read_bit);
        if (mapped != nullptr) std::memcpy(&byte, mapped, 1);
        return mapped != nullptr;
    }

    unsigned buffer_;
    GLName one_byte_;
};

GLCUDA_END_DETAIL
