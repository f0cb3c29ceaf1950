#pragma once

#include <glcuda/detail/copy/byte_copy.hpp>
#include <glcuda/detail/copy/conversion.hpp>
#include <glcuda/detail/copy/launch.hpp>
#include <glcuda/detail/copy/objects.hpp>
#include <glcuda/detail/copy/overlaps.hpp>
#include <glcuda/detail/cuda/stream_set.hpp>
#include <glcuda/detail/interop/hand_over.hpp>

GLCUDA_BEGIN_DETAIL

/// Checks and plans some copies, and then runs them: GL's passes from images, one hand-over with a
/// launch for each direction, and GL's passes to images. Requests must outlive it.
class CopyBatch : Immovable {
public:
    CopyBatch(const CopyRequest& first, CUstream stream, std::size_t expected)
        : cuda_{context_for(first)}, scope_{*cuda_, attempt_}, stream_{stream} {
        steps_.reserve(expected);
    }

    void add(const CopyRequest& request) {
        const DeviceArray& array = request.array;
        if (request.kind != CopyRequest::Kind::image_list)
            return add(request, array, request.target);
        if (request.list.size() != array.count)
            fail(Reason::out_of_range, attempt_, "the array is ", array.count,
                 " images, and the list has ", request.list.size(), ". Make the two agree.");
        DeviceArray one = array;
        one.count = 1, one.batch_stride = 0;
        for (const CopyTarget& target : request.list) {
            add(request, one, target);
            one.data = advanced(one.data, array.batch_stride);
            if (one.chroma.data != nullptr)
                one.chroma.data = advanced(one.chroma.data, array.chroma.batch_stride);
        }
    }

    void run() {
        written_.require_none();
        if (steps_.empty() && byte_steps_.empty()) return;
        HandOver hand_over;
        for (const LinkPtr& link : objects_.links()) hand_over.add(*link);
        for (const bool upload : {false, true})
            if (scratch_bytes_[upload] > 0)
                hand_over.add(*(scratch_[upload] = objects_.workspace->scratch(
                                    upload, scratch_bytes_[upload], attempt_)));
        if (objects_.workspace != nullptr) objects_.workspace->tools().trim();
        pass(false);

        // The array may be the work of the default stream of another context.
        StreamSet streams{cuda_, stream_};
        if (scope_.callers() != cuda_->get()) streams.join(stream_, scope_, attempt_);
        streams.in_between([&] {
            hand_over.begin(stream_, attempt_);
            try {
                for (const Step& step : steps_) add_jobs(step);
                for (const bool upload : {false, true}) {
                    jobs_[upload].run(*cuda_, stream_, attempt_);
                    for (const auto& [copy, buffer] : byte_steps_)
                        if (copy.upload == upload)
                            copy.run(buffer->link ? buffer->link->pointer() : buffer->address,
                                     stream_);
                }
            } catch (...) {
                report_failure_of([&] { hand_over.end(stream_, attempt_); });
                throw;
            }
            hand_over.end(stream_, attempt_);
        });
        pass(true);
    }

private:
    struct Step {
        Piece piece;
        const CopyRequest* request;
        const CopiedObject* image;
        Pixels pixels; ///< For a pass, where they lie in the scratch buffer.

        [[nodiscard]] Attempt attempt() const noexcept {
            return attempt_on(*image, request->to_gl);
        }
    };

    static Attempt attempt_on(const CopiedObject& target, bool upload) noexcept {
        if (target.object.name == 0) return {upload ? "copy to a view" : "copy from a view"};
        return {upload ? "copy to" : "copy from", target.object};
    }

    [[nodiscard]] ContextPtr context_for(const CopyRequest& first) const {
        const CopyTarget& target = first.list.empty() ? first.target : first.list.front();
        if (ContextPtr own = first.kind == CopyRequest::Kind::image_list && first.list.empty()
                                 ? nullptr
                                 : CopiedObjects::context_of(target))
            return own;
        return context_of(ambient_context(attempt_), target.view.address, target.view.bytes,
                          attempt_);
    }

    void add(const CopyRequest& request, const DeviceArray& array, const CopyTarget& target) {
        const bool upload = request.to_gl;
        if (!target.is_view && objects_.group == nullptr) require_not_capturing(stream_, attempt_);
        const CopiedObject& object = objects_.find(target, upload, *cuda_);
        const Attempt attempt = attempt_on(object, upload);
        if (is_negative(array.extent))
            fail(Reason::invalid_argument, attempt, "the array is ", extent_text(array.extent),
                 ". A size cannot be negative.");
        const bool whole = request.kind == CopyRequest::Kind::buffer
                               ? add_bytes(request, object, attempt)
                               : add_texels(request, array, target, object, attempt);

        const Access access =
            target.is_view ? (target.element.is_const ? Access::read_only : Access::read_write)
                           : target.resource->access();
        const char* problem = nullptr;
        if (!upload && array.read_only) problem = "the array is read-only. Pass a writable one.";
        else if (upload && access == Access::read_only)
            problem = "it is read-only. Register it for writing, or use a GLImage.";
        else if ((access == Access::write_discard ||
                  (object.link && object.link->spec().access == Access::write_discard)) &&
                 !(upload && whole))
            problem = "it is registered write_discard, which loses what is not written. Copy to "
                      "all of it, or register it read_write.";
        if (problem != nullptr) fail(Reason::wrong_access, attempt, problem);
        if (!is_empty(array)) require_memory(array, !upload, *cuda_, attempt);
    }

    /// These two return whether the copy covers the whole object.
    bool add_bytes(const CopyRequest& request, const CopiedObject& buffer, const Attempt& attempt) {
        ByteCopy copy{request, buffer.storage.bytes,
                      request.target.is_view ? buffer.element : request.target.resource->element(),
                      attempt};
        if (copy.bytes == 0) return buffer.storage.bytes == 0;
        copy.prepare(*cuda_);
        if (copy.upload)
            written_.add(buffer.key, buffer.address + copy.offset, copy.bytes, attempt);
        byte_steps_.emplace_back(copy, &buffer);
        return copy.bytes == buffer.storage.bytes;
    }

    bool add_texels(const CopyRequest& request, const DeviceArray& array, const CopyTarget& target,
                    const CopiedObject& image, const Attempt& attempt) {
        const bool upload = request.to_gl;
        const Storage& storage = image.storage;
        const Texels texels = image.by_pass
                                  ? GLPass::texels_for(*objects_.api, storage.format, upload)
                                  : storage.format.stored();
        const bool locked = image.link && image.link->transport() == Transport::registered &&
                            image.object.kind() == gl::texture;
        const Box box = locate(target, storage, attempt);
        std::size_t covered = 0;
        cut(array, box, target, request.options,
            locked ? " GL refuses to resize a registered texture until allow_resize() is called."
                   : "",
            attempt, [&](Piece piece) {
                const Extent size = piece.box.extent;
                covered += std::size_t{size.width} * size.height * size.depth;
                piece.box.z += storage.skipped_layers;
                if (upload) written_.add(image.key, piece.box, attempt);
                const Step& step = steps_.emplace_back(
                    Step{piece, &request, &image, {texels, 1, scratch_bytes_[upload]}});
                if (image.by_pass)
                    scratch_bytes_[upload] +=
                        round_up(step.pixels.slice_bytes(size) * size.depth, 256);
            });
        require_convertible(array, storage.format, texels, request.options, upload, attempt);
        if (covered > 0)
            jobs_[upload].prepare(*cuda_,
                                  request.options.resize == Filter::linear ||
                                      (!upload && array.chroma.data != nullptr),
                                  attempt);
        const Extent all = storage.stacked_extent(box.level);
        return storage.levels == 1 && covered == std::size_t{all.width} * all.height * all.depth;
    }

    /// The reading pass also makes sure that the writing one will work.
    void pass(bool upload) {
        const auto wanted = [&](const Step& step) {
            return step.image->by_pass &&
                   (step.request->to_gl == upload ||
                    (!upload && GLPass::may_refuse_write(*objects_.api, step.image->object,
                                                         step.image->storage)));
        };
        if (std::none_of(steps_.begin(), steps_.end(), wanted)) return;
        GLPass pass{*objects_.api, objects_.workspace->tools()};
        for (const Step& step : steps_) {
            if (!wanted(step)) continue;
            const ImageBox part{step.image->object, &step.image->storage, step.piece.box};
            const Pixels pixels{step.pixels.texels,
                                scratch_[step.request->to_gl]->spec().object.name,
                                step.pixels.address};
            if (upload) pass.write(pixels, part, step.attempt());
            else if (step.request->to_gl) pass.prepare_write(part, step.attempt());
            else pass.read(part, pixels, step.attempt());
        }
        pass.finish(attempt_);
    }

    void add_jobs(const Step& step) {
        const bool upload = step.request->to_gl;
        const Box& box = step.piece.box;
        const auto add = [&](const Piece& piece, const kernel::End& image) {
            jobs_[upload].add(piece.array.extent.depth, [&](std::vector<kernel::Job>& jobs) {
                if (jobs.empty()) jobs.reserve(steps_.size());
                Conversion{piece,
                           image,
                           step.image->storage.format,
                           step.pixels.texels,
                           step.request->options,
                           upload}
                    .add_to(jobs);
            });
        };
        if (step.image->by_pass) {
            const Texels& texels = step.pixels.texels;
            const auto* start =
                reinterpret_cast<const void*>(scratch_[upload]->pointer() + step.pixels.address);
            return add(step.piece, linear_end(DeviceArray::interleaved(
                                       start, texels.type, box.extent, texels.channels,
                                       step.pixels.pitch(box.extent))));
        }
        ImageArrays& arrays = *step.image->arrays;
        const Attempt attempt = step.attempt();
        const unsigned target = arrays.object.target;
        kernel::End end{};
        end.x = box.x, end.y = box.y;
        end.kind = target == gl::texture_3d         ? kernel::End::surface_3d
                   : target == gl::texture_2d_array ? kernel::End::surface_layers
                                                    : kernel::End::surface_2d;
        if (target != gl::texture_cube_map) {
            end.z = box.z;
            end.address = arrays.surface(arrays.whole_level(box.level, attempt), attempt);
            return add(step.piece, end);
        }
        for (unsigned face = 0; face < box.extent.depth; ++face) {
            Piece piece = step.piece;
            if (piece.columns == 0) piece.array = piece.slices(face, 1);
            end.address = arrays.surface(arrays.layer(box.z + face, box.level, attempt), attempt);
            add(piece, end);
        }
    }

    const Attempt attempt_{"copy"};
    const ContextPtr cuda_;
    const ContextScope scope_;
    CUstream stream_;
    CopiedObjects objects_;
    Overlaps written_;
    std::vector<Step> steps_;
    std::vector<std::pair<ByteCopy, const CopiedObject*>> byte_steps_;

    // Each from GL, and then to it.
    TexelJobs jobs_[2];
    LinkPtr scratch_[2];
    std::size_t scratch_bytes_[2] = {};
};

GLCUDA_END_DETAIL
