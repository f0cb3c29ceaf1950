// The first step of a copy. It checks every request, and changes nothing.
#pragma once

#include <glcuda/detail/copy/array_overlaps.hpp>
#include <glcuda/detail/copy/byte_copy.hpp>
#include <glcuda/detail/copy/conversion_checks.hpp>
#include <glcuda/detail/copy/objects.hpp>
#include <glcuda/detail/copy/overlaps.hpp>
#include <glcuda/detail/copy/pass.hpp>
#include <glcuda/detail/copy/pieces.hpp>

GLCUDA_BEGIN_DETAIL

/// What one kernel job can do of a copy with an image.
struct ImageStep {
    Piece piece;
    const CopyRequest* request;
    const CopiedObject* image;
    Texels texels; ///< As the kernel finds them: in the image, or in a pass's scratch buffer.
    std::size_t scratch_offset = 0; ///< The plan sets it, for an image that takes a pass.

    [[nodiscard]] bool to_gl() const noexcept { return request->to_gl; }
    [[nodiscard]] Attempt attempt() const noexcept { return image->attempt(to_gl()); }
};

struct BufferStep {
    ByteCopy copy;
    const CopiedObject* buffer;
};

/// The checked copies, which refer to the requests and to the objects.
struct CopySteps {
    std::vector<ImageStep> images;
    std::vector<BufferStep> buffers;
    std::vector<const CopiedObject*> mipmapped; ///< The textures whose smaller levels are rebuilt.
};

class CopyValidator {
public:
    /// `cuda` must be current.
    GLCUDA_OUTLINE static CopySteps validate(const CopyRequest* const* requests, std::size_t count,
                                             CopiedObjects& objects, const CudaContext& cuda) {
        CopyValidator validator{objects, cuda};
        validator.steps_.images.reserve(count);
        for (std::size_t i = 0; i < count; ++i) validator.add(*requests[i]);
        validator.written_.require_none();
        validator.written_arrays_.require_apart();
        return std::move(validator.steps_);
    }

private:
    CopyValidator(CopiedObjects& objects, const CudaContext& cuda) noexcept
        : objects_{objects}, cuda_{cuda} {}

    GLCUDA_OUTLINE void add(const CopyRequest& request) {
        const DeviceArray& array = request.array;
        if (request.kind != CopyRequest::Kind::image_list)
            return add(request, array, request.target);
        if (request.list.size() != array.count)
            fail(Reason::out_of_range, {"copy"},
                 "the array is %zu images, and the list has %zu. Make the two agree.", array.count,
                 request.list.size());
        DeviceArray one = array;
        one.count = 1;
        one.batch_stride = 0;
        for (const CopyTarget& target : request.list) {
            add(request, one, target);
            one.data = advanced(one.data, array.batch_stride);
            if (one.chroma.data != nullptr)
                one.chroma.data = advanced(one.chroma.data, array.chroma.batch_stride);
        }
    }

    GLCUDA_OUTLINE void add(const CopyRequest& request, const DeviceArray& array,
                            const CopyTarget& target) {
        const bool to_gl = request.to_gl;
        const CopiedObject& object = objects_.find(target, to_gl);
        const Attempt attempt = object.attempt(to_gl);
        require_within_limits(array, attempt);
        const bool covers_all = request.kind == CopyRequest::Kind::buffer
                                    ? add_bytes(request, object, attempt)
                                    : add_texels(request, array, target, object, attempt);

        const Access access =
            target.is_view ? (target.element.is_const ? Access::read_only : Access::read_write)
                           : target.resource->access();
        const bool discards = access == Access::write_discard ||
                              (object.link && object.link->spec.access == Access::write_discard);
        if (!to_gl && array.read_only)
            fail(Reason::wrong_access, attempt, "the array is read-only. Pass a writable one.");
        if (to_gl && access == Access::read_only)
            fail(Reason::wrong_access, attempt,
                 "it is read-only. Register it for writing, or use a GLImage.");
        if (discards && !(to_gl && covers_all))
            fail(Reason::wrong_access, attempt,
                 "it is registered write_discard, which loses what is not written. Copy to all of "
                 "it, or register it read_write.");
        if (is_empty(array)) return;
        require_memory(array, !to_gl, cuda_, attempt);
        if (!to_gl) written_arrays_.add(array, attempt);
        if (request.array_owner) objects_.find(request.array_owner, !to_gl);
    }

    /// Returns whether the copy covers the whole buffer.
    GLCUDA_OUTLINE bool add_bytes(const CopyRequest& request, const CopiedObject& buffer,
                                  const Attempt& attempt) {
        const ByteCopy copy{
            request, buffer.storage.bytes,
            request.target.is_view ? buffer.element : request.target.resource->element(), attempt};
        if (copy.bytes == 0) return buffer.storage.bytes == 0;
        if (const CUdeviceptr start = buffer.lasting_address();
            start != 0 && !copy.is_onto_itself(start) &&
            ArrayMemory{request.array, attempt}.touches(start + copy.offset,
                                                        start + copy.offset + copy.bytes))
            fail(Reason::invalid_argument, attempt,
                 "the array lies in the same bytes of the buffer. Copy it elsewhere first.");
        if (copy.to_gl) written_.add(buffer.key, buffer.address + copy.offset, copy.bytes, attempt);
        steps_.buffers.push_back({copy, &buffer});
        return copy.bytes == buffer.storage.bytes;
    }

    /// Returns whether the copy covers the whole image.
    GLCUDA_OUTLINE bool add_texels(const CopyRequest& request, const DeviceArray& array,
                                   const CopyTarget& target, const CopiedObject& image,
                                   const Attempt& attempt) {
        const Storage& storage = image.storage;
        const Texels texels = image.takes_pass()
                                  ? GLPass::texels_for(gl_of(image), storage.format, request.to_gl)
                                  : storage.format.stored();
        const bool cannot_resize =
            image.link && image.link->is_registration() && image.object.kind() == gl::texture;
        const char* advice =
            cannot_resize
                ? " GL refuses to resize a registered texture until allow_resize() is called."
                : "";
        const Box box = locate(target, storage, attempt);
        std::size_t covered = 0;
        cut(array, box, target, request.options, advice, attempt, [&](Piece piece) {
            const Extent size = piece.box.extent;
            covered += std::size_t{size.width} * size.height * size.depth;
            piece.box.z += storage.skipped_layers;
            if (request.to_gl) written_.add(image.key, piece.box, attempt);
            steps_.images.push_back({piece, &request, &image, texels});
        });
        require_convertible(array, storage.format, texels, request, attempt);
        if (request.options.mipmaps) add_mipmaps(request, image, box, attempt);
        const Extent all = storage.stacked_extent(box.level);
        return (storage.levels == 1 || request.options.mipmaps) &&
               covered == std::size_t{all.width} * all.height * all.depth;
    }

    GLCUDA_OUTLINE void add_mipmaps(const CopyRequest& request, const CopiedObject& image,
                                    const Box& box, const Attempt& attempt) {
        const Storage& storage = image.storage;
        if (!request.to_gl || !image.link)
            fail(Reason::invalid_argument, attempt,
                 "mipmaps are rebuilt after a copy to a resource, and not from one or with a view. "
                 "Leave them out.");
        if (box.level != storage.first_level || storage.skipped_levels != 0)
            fail(Reason::invalid_argument, attempt,
                 "mipmaps are made from the base level, which would undo this copy to level %u. "
                 "Leave them out.",
                 box.level);
        // Renderbuffers, windows, rectangles and multisampled textures cannot have mipmaps.
        const unsigned target = image.object.target;
        if (image.object.kind() != gl::texture || target == gl::texture_rectangle ||
            is_multisample(target))
            return;
        if (storage.format.integer() || storage.format.is_depth()) {
            if (storage.levels == 1) return;
            fail(Reason::unsupported_format, attempt,
                 "GL makes no mipmaps of %s. Copy to each level.",
                 format_text(storage.format).c_str());
        }
        gl_of(image).require_no_list(attempt);
        auto& known = steps_.mipmapped;
        if (std::find(known.begin(), known.end(), &image) == known.end()) known.push_back(&image);
    }

    /// The functions of the current GL context, which are looked up once for a batch.
    const CopyGL& gl_of(const CopiedObject& image) {
        if (gl_ == nullptr) gl_ = &image.link->spec.placement.group->gl<CopyGL>();
        return *gl_;
    }

    CopiedObjects& objects_;
    const CudaContext& cuda_;
    const CopyGL* gl_ = nullptr;
    Overlaps written_;
    WrittenArrays written_arrays_;
    CopySteps steps_;
};

GLCUDA_END_DETAIL
