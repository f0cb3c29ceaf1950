#pragma once

#include <glcuda/detail/core/element.hpp>
#include <glcuda/device_array.hpp>
#include <glcuda/tensor_layout.hpp>

#include <memory>

#include <cstdint>
#include <memory>
#include <vector>

GLCUDA_BEGIN_DETAIL

constexpr int dlpack_cuda = 2, dlpack_cuda_host = 3, dlpack_cuda_managed = 13;

constexpr std::uint64_t dlpack_read_only = 1;

/// Only DLManagedTensorVersioned has flags.
template <class Managed, class = void> inline constexpr bool is_versioned = false;
template <class Managed>
inline constexpr bool is_versioned<Managed, std::void_t<decltype(Managed::flags)>> = true;

inline std::string shape_text(const std::vector<std::int64_t>& shape) {
    std::string joined;
    for (const std::int64_t size : shape)
        joined += text("%s%lld", joined.empty() ? "" : ", ", static_cast<long long>(size)).c_str();
    return "(" + joined + ")";
}

/// Fills in what the layout leaves open, and checks that it stays within `bytes`.
inline TensorLayout complete(TensorLayout layout, const Element& element, std::size_t bytes,
                             const Attempt& attempt) {
    std::size_t lanes = 1;
    if (layout.type_bits == 0) {
        const ElementInfo scalar = info_of(element.has_type ? element.type : ElementType::uint8);
        lanes = element.size / scalar.size;
        layout.type_bits = static_cast<std::uint8_t>(8 * scalar.size);
        layout.type_code = scalar.kind;
    }
    const std::size_t size = layout.type_bits / 8U;
    if (layout.type_bits % 8 != 0 || layout.byte_offset % size != 0 || layout.byte_offset > bytes)
        refuse(Reason::out_of_range, attempt,
               "elements of %u bits cannot start at byte %zu of %zu. Use whole bytes, and an "
               "aligned offset in the buffer.",
               layout.type_bits, layout.byte_offset, bytes);
    const std::size_t left = bytes - layout.byte_offset;
    const auto room = static_cast<std::int64_t>(left / size);
    auto& shape = layout.shape;
    if (shape.empty())
        shape = lanes == 1 ? std::vector<std::int64_t>{-1}
                           : std::vector{std::int64_t{-1}, static_cast<std::int64_t>(lanes)};
    const auto refuse_shape = [&](Reason reason, const char* problem) {
        refuse(reason, attempt,
               "the shape %s of %zu-byte elements %s its %zu bytes. Check the shape, strides and "
               "type.",
               shape_text(shape).c_str(), size, problem, left);
    };

    std::int64_t known = 1, *open = nullptr;
    for (std::int64_t& extent : shape) {
        if (extent == -1 && open == nullptr) open = &extent;
        else if (extent < 0 || (extent > 0 && known > (INT64_MAX >> 8) / extent))
            refuse_shape(Reason::out_of_range, "cannot describe");
        else known *= extent;
    }
    if (open != nullptr) {
        if (known == 0 || left % size != 0 || room % known != 0)
            refuse_shape(Reason::wrong_type, "does not divide");
        *open = room / known;
        known = room;
    }
    if (layout.strides.empty()) {
        layout.strides.assign(shape.size(), 1);
        for (std::size_t i = shape.size() - 1; i > 0 && known > 0; --i)
            layout.strides[i - 1] = layout.strides[i] * shape[i];
    }
    if (layout.strides.size() != shape.size())
        refuse_shape(Reason::invalid_argument, "needs a stride for each axis to describe");
    std::int64_t spare = room - 1;
    for (std::size_t i = 0; i < shape.size() && known > 0; ++i) {
        const std::int64_t stride = layout.strides[i];
        if (spare < 0 || stride < 0 || (stride > 0 && shape[i] - 1 > spare / stride))
            refuse_shape(Reason::out_of_range, "runs past");
        spare -= stride * (shape[i] - 1);
    }
    return layout;
}

/// Device memory to export, and what keeps it allocated.
struct Exported {
    CUdeviceptr address = 0;
    CUdevice device = 0;
    bool read_only = false;
    TensorLayout layout; ///< Complete.
    std::shared_ptr<void> owner;

    /// Of `bytes` bytes, with what the layout leaves open filled in.
    static Exported of(CUdeviceptr address, std::size_t bytes, const TensorLayout& layout) {
        return {address, 0, false,
                complete(layout, element_of<unsigned char>(), bytes, {"export a tensor"}), nullptr};
    }

    /// A DLManagedTensor or a DLManagedTensorVersioned, which takes this over.
    template <class Managed> [[nodiscard]] Managed* to_tensor() &&;
};

template <class Managed> Managed* Exported::to_tensor() && {
    if (read_only && !is_versioned<Managed>)
        refuse(Reason::wrong_access, {"export a tensor"},
               "the memory is read-only, which DLPack before 1.0 cannot say. Use "
               "DLManagedTensorVersioned.");
    struct Holder {
        Exported source;
        Managed managed{};
    };
    auto* holder = new Holder{std::move(*this)};
    TensorLayout& kept = holder->source.layout;
    Managed& managed = holder->managed;
    managed.manager_ctx = holder;
    managed.deleter = [](Managed* self) { delete static_cast<Holder*>(self->manager_ctx); };
    if constexpr (is_versioned<Managed>) {
        managed.version = {1, 0};
        managed.flags = holder->source.read_only ? dlpack_read_only : 0;
    }
    auto& tensor = managed.dl_tensor;
    tensor.data = reinterpret_cast<void*>(holder->source.address + kept.byte_offset);
    tensor.device = {static_cast<decltype(tensor.device.device_type)>(dlpack_cuda),
                     holder->source.device};
    tensor.ndim = static_cast<int>(kept.shape.size());
    tensor.dtype = {kept.type_code, kept.type_bits, 1};
    tensor.shape = kept.shape.data();
    tensor.strides = kept.strides.data();
    return &managed;
}

template <class Tensor> bool is_in_cuda(const Tensor& tensor) noexcept {
    const auto where = static_cast<int>(tensor.device.device_type);
    return where == dlpack_cuda || where == dlpack_cuda_managed;
}

/// The address of a tensor's first element, which must be in CUDA's memory.
template <class Tensor> void* tensor_data(const Tensor& tensor, const Attempt& attempt) {
    const auto where = static_cast<int>(tensor.device.device_type);
    if (!is_in_cuda(tensor) && where != dlpack_cuda_host)
        refuse(Reason::invalid_argument, attempt,
               "it is in host memory, or not CUDA's (DLPack device type %d). Move it to the GPU "
               "first.",
               where);
    return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(tensor.data) +
                                   tensor.byte_offset);
}

inline Text type_text(int code, int bits) {
    if (code == 5) return text("complex%d", bits);
    return code >= 7 ? text("float%d", bits) : text("%d-bit, with DLPack type code %d", bits, code);
}

template <class Tensor> void require_within_limit(const Tensor& tensor, const Attempt& attempt) {
    const std::vector<std::int64_t> shape(tensor.shape, tensor.shape + tensor.ndim);
    std::size_t room = most_elements;
    for (const std::int64_t size : shape)
        if (size > 0) room /= static_cast<std::size_t>(size);
    if (room == 0)
        refuse(Reason::out_of_range, attempt,
               "its shape is %s, and the limit is %zu elements. Copy it in parts.",
               shape_text(shape).c_str(), most_elements);
}

/// `which` counts channel, x, y, z and batch.
inline void set_axis(DeviceArray& array, std::size_t which, std::int64_t size,
                     std::ptrdiff_t step) noexcept {
    unsigned* const sizes[] = {&array.channels, &array.extent.width, &array.extent.height,
                               &array.extent.depth};
    std::ptrdiff_t* const steps[] = {&array.strides.channel, &array.strides.x, &array.strides.y,
                                     &array.strides.z, &array.batch_stride};
    *steps[which] = step;
    if (which < 4) *sizes[which] = static_cast<unsigned>(size);
    else array.count = static_cast<std::size_t>(size);
}

/// Fits any tensor into a DeviceArray's five axes, by joining those that follow on from each other.
/// An element of no known type is so many bytes.
template <class Tensor>
DeviceArray flatten(const Tensor& tensor, DeviceArray array, bool known_type,
                    const Attempt& attempt) {
    const std::int64_t element = tensor.dtype.bits / 8 * tensor.dtype.lanes;
    std::vector<std::pair<std::int64_t, std::int64_t>> axes{
        {known_type ? 1 : element, known_type ? element : 1}}; // Sizes and steps.
    std::int64_t dense = 1;
    for (int i = tensor.ndim; i-- > 0; dense *= tensor.shape[i]) {
        const std::int64_t step = (tensor.strides != nullptr ? tensor.strides[i] : dense) * element;
        if (axes.back().first == 1) axes.back() = {tensor.shape[i], step};
        else if (step == axes.back().first * axes.back().second)
            axes.back().first *= tensor.shape[i];
        else if (tensor.shape[i] != 1) axes.emplace_back(tensor.shape[i], step);
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const bool last = i + 1 == axes.size();
        if (axes.size() > 5 || (!last && axes[i].first > INT32_MAX))
            refuse(Reason::invalid_argument, attempt,
                   "it has gaps along more than five axes, or between runs of over 2^31 elements. "
                   "Make it contiguous.");
        set_axis(array, last ? 4 : i, axes[i].first, axes[i].second);
    }
    return array;
}

/// Whether the tensor has so many axes, apart from trailing ones of size 1.
template <class Tensor> bool has_rank(const Tensor& tensor, int rank) noexcept {
    for (int i = rank; i < tensor.ndim; ++i)
        if (tensor.shape[i] != 1) return false;
    return tensor.ndim >= rank;
}

template <class Tensor> bool is_contiguous(const Tensor& tensor) noexcept {
    std::int64_t count = 1;
    for (int i = tensor.ndim; i-- > 0; count *= tensor.shape[i])
        if (tensor.strides != nullptr && tensor.shape[i] > 1 && count > 0 &&
            tensor.strides[i] != count)
            return false;
    return true;
}

template <class Tensor> std::size_t element_bytes(const Tensor& tensor) noexcept {
    std::size_t count = 1;
    for (int i = 0; i < tensor.ndim; ++i) count *= static_cast<std::size_t>(tensor.shape[i]);
    return count * tensor.dtype.bits * tensor.dtype.lanes / 8;
}

/// Throws unless the tensor is contiguous.
template <class Tensor> std::size_t tensor_bytes(const Tensor& tensor, const Attempt& attempt) {
    if (!is_contiguous(tensor))
        refuse(
            Reason::not_shareable, attempt,
            "it is not contiguous. Adopt the tensor that it is a view of, or copy it to a buffer.");
    return element_bytes(tensor);
}

template <class Managed> bool is_read_only(const Managed& managed, const Attempt& attempt) {
    if constexpr (is_versioned<Managed>) {
        const auto [major_version, minor_version] = managed.version;
        if (major_version != 1)
            refuse(Reason::invalid_argument, attempt, "it is DLPack %u.%u. Export it as 1.x.",
                   major_version, minor_version);
        return (managed.flags & dlpack_read_only) != 0;
    } else {
        return false;
    }
}

GLCUDA_END_DETAIL
