#pragma once

#include <glcuda/detail/common/pixels.hpp>
#include <glcuda/detail/common/private_arrays.hpp>
#include <glcuda/detail/core/link.hpp>

GLCUDA_BEGIN_DETAIL

/// A separate device copy, kept in step with GL through pinned host memory.
class StagedLink : public Link {
public:
    ~StagedLink() override { wait_until_idle(); }

    void after_map(CUstream stream, const Attempt& attempt) override {
        // The previous turn may still be reading either copy.
        common_driver().event_synchronize.checked(attempt, idle_.get());
        if (spec.access == Access::write_discard) return;
        const GLErrorTrap trap{api()};
        api().barrier();
        const bool changed = read_gl(attempt);
        trap.check(attempt, advice);
        if (changed) transfer(to_device, stream, attempt);
    }

    void before_unmap(CUstream stream, const Attempt& attempt) override {
        if (spec.access == Access::read_only)
            return driver().event_record.checked(attempt, idle_.get(), stream);
        transfer(to_host, stream, attempt);
        driver().stream_synchronize.checked(attempt, stream);
        if (!exists(api(), spec.object)) return; // Binding the name would create an object.
        if (api().nvidia && works_around(Fault::overtaken_copy)) api().finish();
        const GLErrorTrap trap{api()};
        write_gl(attempt);
        trap.check(attempt, advice);
    }

    void release_cuda_side() noexcept override {
        wait_until_idle();
        host_.reset();
        Link::release_cuda_side();
    }

protected:
    enum Direction { to_device, to_host };

    StagedLink(const LinkSpec& of, Backing&& memory, std::size_t bytes, const Attempt& attempt)
        : Link{of, Transport::staged}, idle_{make_event(cuda(), attempt)},
          host_{make_handle(cuda(), attempt, common_driver().host_alloc, common_driver().host_free,
                            bytes, 0U)} {
        backing = std::move(memory);
    }

    [[nodiscard]] unsigned char* host() const noexcept {
        return static_cast<unsigned char*>(host_.get());
    }

    void wait_until_idle() const noexcept {
        cuda()->clean_up([this] { common_driver().event_synchronize.reported(idle_.get()); });
    }

    /// GL to host. False if the device copy need not be refreshed.
    virtual bool read_gl(const Attempt&) = 0;
    virtual void write_gl(const Attempt&) = 0;
    virtual void transfer(Direction, CUstream, const Attempt&) = 0;

private:
    static constexpr const char* advice =
        "The fallback needs an object that GL has not mapped or resized during CUDA's turn, and on "
        "GLES a format that glReadPixels returns as it is stored.";

    CudaHandle<CUevent> idle_;
    CudaHandle<void*> host_;
};

class StagedBuffer final : public StagedLink {
public:
    /// Allocates device memory, unless `memory` has some.
    StagedBuffer(const LinkSpec& of, Backing&& memory, const Attempt& attempt)
        : StagedLink{of, std::move(memory), of.storage.bytes, attempt} {
        if (backing.address != 0) {
            if (spec.access == Access::read_write) seen_.resize(bytes());
            return;
        }
        memory_ = make_handle(cuda(), attempt, driver().mem_alloc, driver().mem_free, bytes());
        backing.address = memory_.get();
    }

    ~StagedBuffer() override { wait_until_idle(); }

    void release_cuda_side() noexcept override {
        StagedLink::release_cuda_side();
        memory_.reset();
    }

private:
    [[nodiscard]] std::size_t bytes() const noexcept { return spec.storage.bytes; }

    // CUDA may write to its own memory between mappings, so GL's copy wins only if GL changed it.
    bool read_gl(const Attempt&) override {
        if (seen_.empty()) {
            read_into(host());
            return true;
        }
        if (!written_) return false;
        read_into(reinterpret_cast<unsigned char*>(seen_.data()));
        if (std::memcmp(seen_.data(), host(), bytes()) == 0) return false;
        std::memcpy(host(), seen_.data(), bytes());
        return true;
    }

    /// Past 4 GiB, uploads miss a buffer that has never been bound.
    [[nodiscard]] bool works_by_name(const GL& gl) const noexcept {
        return gl.has_dsa && bytes() <= UINT32_MAX;
    }

    /// GL loses the high bits of a transfer's size, with no error.
    template <class Use> void in_pieces(Use use) const {
        const std::size_t most =
            works_around(Fault::transfer_past_4gib) ? std::size_t{1} << 30U : bytes();
        for (std::size_t at = 0; at < bytes(); at += most)
            use(as_size(at), as_size(bytes() - at < most ? bytes() - at : most));
    }

    void read_into(unsigned char* target) const {
        const GL& gl = api();
        GLScope scope{gl};
        if (!works_by_name(gl)) scope.bind_buffer(gl::copy_read_buffer, spec.object.name);
        in_pieces([&](GL::Size at, GL::Size size) {
            if (works_by_name(gl))
                return gl.get_named_buffer_data(spec.object.name, at, size, target + at);
            if (!gl.es) return gl.get_buffer_sub_data(gl::copy_read_buffer, at, size, target + at);
            // GLES reads only by mapping, which not every buffer allows.
            const GLName relay =
                make_buffer(gl, static_cast<std::size_t>(size), nullptr, gl::stream_draw);
            GLScope piece{gl};
            piece.bind_buffer(gl::copy_write_buffer, relay.get());
            gl.copy_buffer_sub_data(gl::copy_read_buffer, gl::copy_write_buffer, at, 0, size);
            if (const void* mapped =
                    gl.map_buffer_range(gl::copy_write_buffer, 0, size, gl::map_read_bit))
                std::memcpy(target + at, mapped, static_cast<std::size_t>(size));
        });
    }

    void write_gl(const Attempt&) override {
        const GL& gl = api();
        written_ = true;
        const bool takes_uploads =
            (buffer_flags(gl, spec.object.name) & gl::dynamic_storage_bit) != 0;
        in_pieces([&](GL::Size at, GL::Size size) {
            if (takes_uploads && works_by_name(gl))
                return gl.named_buffer_sub_data(spec.object.name, at, size, host() + at);
            GLScope scope{gl};
            scope.bind_buffer(gl::copy_write_buffer, spec.object.name);
            if (takes_uploads)
                return gl.buffer_sub_data(gl::copy_write_buffer, at, size, host() + at);
            // Immutable storage takes data only from another buffer.
            const GLName relay =
                make_buffer(gl, static_cast<std::size_t>(size), host() + at, gl::stream_draw);
            scope.bind_buffer(gl::copy_read_buffer, relay.get());
            gl.copy_buffer_sub_data(gl::copy_read_buffer, gl::copy_write_buffer, 0, at, size);
        });
    }

    void transfer(Direction direction, CUstream stream, const Attempt& attempt) override {
        if (direction == to_device)
            common_driver().copy_to_device.checked(attempt, backing.address, host(), bytes(),
                                                   stream);
        else driver().copy_to_host.checked(attempt, host(), backing.address, bytes(), stream);
    }

    CudaHandle<CUdeviceptr> memory_;
    std::string seen_; ///< What GL holds.
    bool written_ = false;
};

class StagedImage final : public StagedLink {
public:
    /// Allocates arrays, unless `memory` has them.
    StagedImage(const LinkSpec& of, Backing&& memory, const Attempt& attempt)
        : StagedLink{of, std::move(memory), offset_of(of.storage, of.storage.end_level()),
                     attempt} {
        if (!backing.arrays)
            backing.arrays = ArraysPtr{new PrivateArrays{
                cuda(), spec.object, spec.storage, spec.access != Access::read_only, attempt}};
    }

private:
    static std::size_t offset_of(const Storage& storage, unsigned level) noexcept {
        std::size_t offset = 0;
        for (unsigned below = storage.first_level; below < level; ++below) {
            const Extent extent = storage.stacked_extent(below);
            offset += storage.format.stored().size() * extent.width * extent.height * extent.depth;
        }
        return offset;
    }

    void transfer_gl(bool to_image, const Attempt& attempt) const {
        const Storage& storage = spec.storage;
        for (unsigned level = storage.first_level; level < storage.end_level(); ++level)
            transfer_level(spec.placement.group->gl<PixelGL>(), spec.object, storage, level,
                           to_image, host() + offset_of(storage, level), attempt);
    }

    bool read_gl(const Attempt& attempt) override {
        transfer_gl(false, attempt);
        return true;
    }
    void write_gl(const Attempt& attempt) override { transfer_gl(true, attempt); }

    void transfer(Direction direction, CUstream stream, const Attempt& attempt) override {
        const Storage& storage = spec.storage;
        for (unsigned level = storage.first_level; level < storage.end_level(); ++level) {
            const CopySize size = level_size(storage, level);
            CopySide from = CopySide::on_host(host() + offset_of(storage, level), size.row_bytes);
            CopySide to = CopySide::in(backing.arrays->whole_level(level, attempt));
            if (direction == to_host) std::swap(from, to);
            copy_3d(from, to, size, stream, attempt);
        }
    }
};

GLCUDA_END_DETAIL
