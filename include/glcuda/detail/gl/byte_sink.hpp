#pragma once

#include <glcuda/detail/base/shared_objects.hpp>
#include <glcuda/detail/gl/pixels.hpp>
#include <glcuda/detail/gl/release.hpp>

GLCUDA_BEGIN_DETAIL

/// A tiny buffer that nothing reads, so that one serves every thread of a share group.
class ByteSink final : public GLBound {
public:
    static std::shared_ptr<ByteSink> of(ShareGroup& group) {
        return SharedObjects::get<ByteSink>({SharedObjects::byte_sink, key_of(&group)},
                                            [&] { return own(group, new ByteSink{group.gl()}); });
    }

    explicit ByteSink(const GL& api) : buffer_{make_buffer(api, 4, nullptr, gl::dynamic_copy)} {}

    /// The cheapest command that makes GL bring its copy of a buffer in video memory up to date.
    void take_a_byte_of(const GL& api, unsigned buffer) const {
        copy_bytes(api, buffer, buffer_.get(), 1);
    }

private:
    GLName buffer_;
};

GLCUDA_END_DETAIL
