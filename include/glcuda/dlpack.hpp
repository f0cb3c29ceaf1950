// Every function here is a template over DLPack's types, so it works with whichever dlpack.h the
// application has: include that as well.
#pragma once

#include <glcuda/detail/dlpack/tensor.hpp>
#include <glcuda/device_array.hpp>
#include <glcuda/shared_buffer.hpp>

#include <string_view>

struct DLManagedTensorVersioned;

GLCUDA_BEGIN_NAMESPACE

/// Exports a SharedBuffer, or the span of a RegisteredBuffer that is mapped. `Managed` may also be
/// `DLManagedTensor`. Throws if the layout runs past the buffer.
///
/// The memory stays allocated until the tensor's deleter is called, which any thread may do. But it
/// is ordered against GL, and certain to be GL's buffer, only until the mapping ends. A
/// RegisteredBuffer that is mapped again before that call is registered anew, which blocks.
template <class Managed = ::DLManagedTensorVersioned, class Buffer>
[[nodiscard]] Managed* to_dlpack(const Buffer& buffer, const TensorLayout& layout = {}) {
    using T = typename Buffer::view_type::element_type;
    const detail::Attempt attempt{"export", {"buffer", buffer.gl_handle()}};
    if (buffer && !std::is_same_v<Buffer, SharedBuffer<T>> && !buffer.is_mapped())
        detail::refuse(Reason::not_mapped, attempt,
                       "it is not mapped. Export it during a mapping.");
    const detail::KeptMemory memory{buffer};
    detail::Exported source{memory.view.address, memory.device, std::is_const_v<T>,
                            complete(layout, detail::element_of<T>(), memory.view.bytes, attempt),
                            memory.owner};
    return std::move(source).to_tensor<Managed>();
}

/// Describes a `DLTensor` for `copy`. `axes` names its axes with the letters N, D, H, W and C, such
/// as "NCHW". By default they are HW, HWC or DHWC. Further axes of size 1 may follow. "*"
/// takes any shape, for a copy with a buffer.
template <class Tensor, class = decltype(Tensor::ndim)>
[[nodiscard]] DeviceArray to_device_array(const Tensor& tensor, std::string_view axes = {}) {
    const detail::Attempt attempt{axes == "*" ? "copy a tensor" : "use a tensor as an image"};
    DeviceArray array;
    array.data = detail::tensor_data(tensor, attempt);
    detail::require_within_limit(tensor, attempt);
    array.extent.width = 1;
    const int code = tensor.dtype.code, bits = tensor.dtype.bits;
    const bool known = tensor.dtype.lanes == 1 && bits % 8 == 0 &&
                       detail::find_element_type(array.type, code, tensor.dtype.bits / 8U);
    if (axes == "*" && bits % 8 == 0) return detail::flatten(tensor, array, known, attempt);
    if (!known)
        detail::refuse(
            Reason::wrong_type, attempt,
            "its elements are %s. Convert it to a real or integer type of 8 bits or more.",
            detail::type_text(code, bits).c_str());

    if (axes.empty()) axes = tensor.ndim >= 4 ? "DHWC" : tensor.ndim == 3 ? "HWC" : "HW";
    bool valid = detail::has_rank(tensor, static_cast<int>(axes.size()));
    std::int64_t dense = 1;
    for (std::size_t i = axes.size(); valid && i-- > 0; dense *= tensor.shape[i]) {
        const std::size_t which = std::string_view{"CWHDN"}.find(axes[i]);
        if (tensor.shape[i] > INT32_MAX)
            detail::refuse(
                Reason::out_of_range, attempt,
                "it has %lld elements along one axis, and the limit is %zu. Copy it in parts.",
                static_cast<long long>(tensor.shape[i]), detail::most_along_an_axis);
        valid = which < 5 && axes.find(axes[i]) == i && tensor.shape[i] >= 0;
        if (valid)
            detail::set_axis(array, which, tensor.shape[i],
                             (tensor.strides != nullptr ? tensor.strides[i] : dense) * (bits / 8));
    }
    if (!valid || array.channels > 4)
        detail::refuse(
            Reason::invalid_argument, attempt,
            "its shape is %s and its axes are taken as %s. Name each axis once, with N, D, H, W or "
            "C (at most 4), as in CHW.",
            detail::shape_text(std::vector<std::int64_t>(tensor.shape, tensor.shape + tensor.ndim))
                .c_str(),
            std::string{axes}.c_str());
    return array;
}

/// The same for a managed tensor, keeping its read-only flag.
template <class Managed, class = decltype(Managed::dl_tensor), class = void>
[[nodiscard]] DeviceArray to_device_array(const Managed& managed, std::string_view axes = {}) {
    const bool read_only = detail::is_read_only(managed, {"use a tensor as an image"});
    DeviceArray array = to_device_array(managed.dl_tensor, axes);
    array.read_only = read_only;
    return array;
}

/// Makes a GL buffer of a contiguous tensor, as `SharedBuffer::adopt` does, and takes ownership of
/// it. If it throws, the tensor is still the caller's.
template <class T = std::byte, class Managed>
[[nodiscard]] SharedBuffer<T> adopt_dlpack(Managed* managed, Fallback fallback = Fallback::never) {
    const detail::Attempt attempt{"adopt a tensor"};
    if (detail::is_read_only(*managed, attempt) && !std::is_const_v<T>)
        detail::refuse(Reason::wrong_access, attempt,
                       "it is read-only. Adopt it with a const element type.");
    const auto& tensor = managed->dl_tensor;
    const std::size_t bytes = detail::tensor_bytes(tensor, attempt);
    if (bytes % sizeof(T) != 0)
        detail::refuse(Reason::wrong_type, attempt,
                       "its %zu bytes are not a whole number of %zu-byte elements. Check the type.",
                       bytes, sizeof(T));

    struct Delete {
        void operator()(Managed* owned) const {
            if (owned->deleter != nullptr) owned->deleter(owned);
        }
    };
    const auto owner = std::make_shared<std::unique_ptr<Managed, Delete>>();
    auto buffer = SharedBuffer<T>::adopt(static_cast<T*>(detail::tensor_data(tensor, attempt)),
                                         bytes / sizeof(T), fallback, owner);
    owner->reset(managed);
    return buffer;
}

/// Whether `adopt_dlpack` would take a `DLTensor` with no copy.
template <class Tensor, class = decltype(Tensor::ndim)>
[[nodiscard]] bool can_adopt(const Tensor& tensor) {
    return detail::is_in_cuda(tensor) && detail::is_contiguous(tensor) &&
           can_adopt(detail::tensor_data(tensor, {}), detail::tensor_bytes(tensor, {}));
}

GLCUDA_END_NAMESPACE
