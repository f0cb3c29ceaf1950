// The functions that the public headers and the Python module call, declared on opaque types.
// detail/entry/ defines them. The public member that calls each one documents it.
#pragma once

#include <glcuda/detail/plain/descriptions.hpp>
#include <glcuda/detail/plain/view.hpp>
#include <glcuda/error.hpp>
#include <glcuda/sampler.hpp>

#include <cstdint>
#include <optional>
#include <vector>

GLCUDA_BEGIN_NAMESPACE

struct Diagnosis;
struct ImageOptions;
struct QueueOptions;
enum class GLProfile;

namespace detail {

class CudaContext;
class CurrentContext;
class Framebuffer;
class HeadlessEGL;
class HeldFrame;
class Mapping;
class Queue;
class QueueAttachment;
class StreamMark;
class StreamSet;
struct CopyRequest;

} // namespace detail

GLCUDA_END_NAMESPACE

GLCUDA_BEGIN_API

/// Where a function takes one of these, a failure is stored there. With null, it is thrown.
using ErrorSlot = std::optional<Error>*;

// The program as a whole.

GLCUDA_API bool abort_on_failure() noexcept;
GLCUDA_API void serve_python() noexcept;
GLCUDA_API std::size_t collect_deferred() noexcept;
GLCUDA_API void diagnose_into(Diagnosis& found);

#if !GLCUDA_HAS_EXCEPTIONS
inline const bool program_has_no_exceptions = abort_on_failure();
#endif

// Contexts.

GLCUDA_API std::shared_ptr<CurrentContext> make_gl_device_current(Fallback fallback);
GLCUDA_API const CudaContext& context_of(const CurrentContext& current) noexcept;
GLCUDA_API CUcontext handle_of(const CudaContext& context) noexcept;
GLCUDA_API CUdevice device_of(const CudaContext& context) noexcept;

/// A number for the current GL context's share group, or 0 if no context is current.
GLCUDA_API std::uintptr_t current_share_group();

using HeadlessPtr = std::shared_ptr<HeadlessEGL>;
GLCUDA_API HeadlessPtr make_headless(std::optional<int> cuda_device, GLProfile profile);
GLCUDA_API HeadlessPtr make_headless_beside(const HeadlessPtr& shared);
GLCUDA_API void make_headless_current(const HeadlessPtr& context);
GLCUDA_API void release_headless(const HeadlessPtr& context);
GLCUDA_API void* egl_context_of(const HeadlessPtr& context) noexcept;
GLCUDA_API void* egl_display_of(const HeadlessPtr& context) noexcept;
GLCUDA_API void (*egl_function(const char* name))();

// Shareable memory.

GLCUDA_API void* allocate_memory(std::size_t count, std::size_t size, std::optional<int> device);
GLCUDA_API void free_memory(void* pointer) noexcept;
GLCUDA_API bool can_adopt_memory(const void* data, std::size_t bytes);

// Resources.

GLCUDA_API ResourcePtr register_buffer(unsigned name, const Registering& how, ErrorSlot error);
GLCUDA_API ResourcePtr register_image(unsigned name, unsigned target, const Registering& how,
                                      ErrorSlot error);
GLCUDA_API ResourcePtr use_image(unsigned name, unsigned target, Fallback fallback);
GLCUDA_API std::shared_ptr<Framebuffer> use_framebuffer(unsigned name, Fallback fallback);
GLCUDA_API ResourcePtr color_of(const std::shared_ptr<Framebuffer>& framebuffer, unsigned index);
GLCUDA_API ResourcePtr depth_of(const std::shared_ptr<Framebuffer>& framebuffer);
GLCUDA_API ResourcePtr make_shared_buffer(std::size_t count, const Element& element,
                                          Fallback fallback);
GLCUDA_API ResourcePtr adopt_memory(const void* data, std::size_t count, const Element& element,
                                    Fallback fallback, std::shared_ptr<void> owner);
GLCUDA_API ResourcePtr make_shared_image(const Extent& extent, unsigned gl_format,
                                         const ImageOptions& options, const Element& texel,
                                         Fallback fallback);

// These take an empty pointer too. They give 0, false or null for it, or throw `not_registered`.
GLCUDA_API unsigned gl_name_of(const ResourcePtr& resource) noexcept;
GLCUDA_API bool is_locked(const ResourcePtr& resource) noexcept;
GLCUDA_API CUgraphicsResource registration_of(const ResourcePtr& resource) noexcept;
GLCUDA_API Transport transport_of(const ResourcePtr& resource);
GLCUDA_API const CudaContext& context_of(const ResourcePtr& resource);
GLCUDA_API void drop_link(const ResourcePtr& resource, const char* verb);

/// Of shared memory at any time, or of a buffer while it is mapped.
GLCUDA_API UntypedView lasting_view_of(const ResourcePtr& resource) noexcept;

/// Keeps a buffer's present device memory allocated, whatever becomes of the resource.
GLCUDA_API std::shared_ptr<void> keep_memory_of(const ResourcePtr& resource);

// Mappings.

struct DestroyMapping {
    GLCUDA_API void operator()(Mapping* mapping) const noexcept;
};
using MappingPtr = std::unique_ptr<Mapping, DestroyMapping>;

/// Moves from the resources.
GLCUDA_API MappingPtr map_resources(CUstream stream, ResourcePtr* resources, std::size_t count,
                                    ErrorSlot error);
GLCUDA_API bool is_open(const MappingPtr& mapping) noexcept;

// These throw `not_mapped` unless it is open. A null stream stands for the mapping's own.
GLCUDA_API void unmap_resources(const MappingPtr& mapping, CUstream stream);
GLCUDA_API std::size_t resources_in(const MappingPtr& mapping);
GLCUDA_API const ResourcePtr& resource_at(const MappingPtr& mapping, std::size_t index);
GLCUDA_API UntypedView view_at(const MappingPtr& mapping, std::size_t index);
GLCUDA_API StreamSet& streams_of(const MappingPtr& mapping);

// Mapped images. An empty `layer` stands for all of them.

GLCUDA_API ImageFacts facts_of(const ImageView& image);
GLCUDA_API Extent extent_of(const ImageView& image, unsigned level);
GLCUDA_API CUarray array_of(const ImageView& image, unsigned layer, unsigned level);
GLCUDA_API CUmipmappedArray mipmapped_array_of(const ImageView& image);
GLCUDA_API CUsurfObject surface_of(const ImageView& image, std::optional<unsigned> layer,
                                   unsigned level);
GLCUDA_API CUtexObject texture_of(const ImageView& image, std::optional<unsigned> layer,
                                  const Sampler& sampler, unsigned level);

// Copies.

/// With `around`, the copies come after the work in its other streams, and before their later work.
GLCUDA_API void run_copies(CUstream stream, const CopyRequest* const* requests, std::size_t count,
                           const StreamSet* around);
GLCUDA_API void load_copy_kernels();

/// Whether an image had more than one slice, layer or face when it was last used.
GLCUDA_API bool has_slices(const ResourcePtr& resource);
GLCUDA_API ArrayShape shape_of(const ResourcePtr& resource, unsigned level);
GLCUDA_API ArrayShape shape_of(const ImageView& image, unsigned level);

// Frame queues.

enum class QueueSide { producer, consumer };
using QueuePtr = std::shared_ptr<Queue>;
using AttachmentPtr = std::shared_ptr<QueueAttachment>;
using FramePtr = std::shared_ptr<HeldFrame>;

GLCUDA_API PartShape buffer_part(std::size_t count, std::size_t size);
GLCUDA_API PartShape image_part(const Extent& extent, unsigned gl_format);

/// `texels` has an element for each part, or none.
GLCUDA_API QueuePtr make_queue(const std::vector<PartShape>& parts,
                               const std::vector<Element>& texels, const QueueOptions& options);
GLCUDA_API std::vector<PartShape> parts_of(const Queue& queue);
GLCUDA_API void resize_queue(Queue& queue, const std::vector<PartShape>& parts);
GLCUDA_API void close_queue(Queue& queue) noexcept;
GLCUDA_API void fail_queue(Queue& queue) noexcept;

/// For CUDA in a stream or, with a null one, for GL.
GLCUDA_API AttachmentPtr attach_to_queue(const QueuePtr& queue, QueueSide side, CUstream stream);
GLCUDA_API bool is_finished(const AttachmentPtr& attachment);

/// Null after that many seconds, or when this side is finished.
GLCUDA_API FramePtr acquire_frame(const AttachmentPtr& attachment, double seconds);
GLCUDA_API bool is_held(const FramePtr& frame) noexcept;

// These throw `not_mapped` unless it is held.
GLCUDA_API void publish_frame(const FramePtr& frame);
GLCUDA_API void release_frame(const FramePtr& frame);
GLCUDA_API unsigned long long number_of(const FramePtr& frame);
GLCUDA_API PartShape shape_at(const FramePtr& frame, std::size_t part);
GLCUDA_API UntypedView view_at(const FramePtr& frame, std::size_t part);
GLCUDA_API unsigned gl_name_at(const FramePtr& frame, std::size_t part);
GLCUDA_API Transport transport_at(const FramePtr& frame, std::size_t part); ///< Of a frame of GL's.
GLCUDA_API std::shared_ptr<void> keep_memory_at(const FramePtr& frame, std::size_t part);
GLCUDA_API void truncate_part(const FramePtr& frame, std::size_t part, std::size_t count,
                              std::size_t size);
GLCUDA_API StreamSet& streams_of(const FramePtr& frame);

// The streams that work on some memory. Only the Python module has to join them by itself, since
// each framework computes in a stream of its own. cuda/stream_set.hpp documents these.

/// A non-blocking stream in the current CUDA context, or else in the primary one of GL's GPU.
GLCUDA_API std::shared_ptr<CUstream_st> make_own_stream();
GLCUDA_API std::shared_ptr<StreamSet> make_stream_set(const CudaContext& context, CUstream main);
GLCUDA_API const CudaContext* context_of(const StreamSet& streams) noexcept;
GLCUDA_API CUstream main_stream_of(const StreamSet& streams) noexcept;
GLCUDA_API bool has_only(const StreamSet& streams, CUstream stream) noexcept;
GLCUDA_API bool is_being_captured(const StreamSet& streams, CUstream stream);
GLCUDA_API void join_stream(StreamSet& streams, CUstream stream);
GLCUDA_API void sync_context_at_end(StreamSet& streams, bool also_sync_now);
GLCUDA_API std::shared_ptr<StreamMark> mark_main_stream(const StreamSet& streams);
GLCUDA_API bool is_reached(const StreamMark& mark);

GLCUDA_END_API
