#pragma once

#include <glcuda/detail/common/kernels.hpp>
#include <glcuda/detail/copy/array_checks.hpp>
#include <glcuda/detail/copy/kernel/jobs.hpp>
#include <glcuda/detail/copy/kernel/ptx.hpp>
#include <glcuda/detail/copy/request.hpp>

GLCUDA_BEGIN_DETAIL

/// Between an array and a buffer that holds its elements side by side, unconverted.
class ByteCopy {
public:
    /// `room` is the buffer's size, and `element` what it is said to hold.
    GLCUDA_OUTLINE ByteCopy(const CopyRequest& request, std::size_t room, const Element& element,
                            const Attempt& attempt)
        : to_gl{request.to_gl}, offset{request.target.offset}, attempt_{attempt} {
        const DeviceArray& array = request.array;
        if (array.bgr || array.chroma.data != nullptr)
            fail(Reason::invalid_argument, attempt,
                 "a buffer takes elements as they are. BGR and YUV are for images.");
        // A buffer of bytes takes any array, and one of 16-bit integers takes halves.
        if (element.has_type && size_of(element.type) > 1 && size_of(array.type) > 1 &&
            element.type != array.type &&
            (is_real(element.type) || size_of(element.type) != size_of(array.type) ||
             array.type == ElementType::float32))
            fail(Reason::wrong_type, attempt,
                 "it holds %s, and the array %s. Convert the array first.", to_string(element.type),
                 to_string(array.type));

        bytes = size_of(array.type);
        job_.strided = address_of(array);
        job_.to_dense = to_gl;
        job_.sizes[0] = bytes; // Bytes are the first axis, until the unit is known.
        job_.steps[0] = 1;
        job_.axes = 1;
        for (const Axis& axis : axes_of(array)) {
            bytes = bytes != 0 ? checked_bytes(axis.size, bytes, attempt) : 0;
            const unsigned last = job_.axes - 1;
            if (static_cast<kernel::Count>(axis.step) ==
                static_cast<kernel::Count>(job_.steps[last]) * job_.sizes[last])
                job_.sizes[last] *= axis.size;
            else if (axis.size != 1) {
                job_.sizes[job_.axes] = axis.size;
                job_.steps[job_.axes++] = axis.step;
            }
        }
        if (offset > room || bytes > room - offset)
            fail(Reason::out_of_range, attempt,
                 "the array has %zu bytes, and the buffer %zu%s. Make the buffer larger.", bytes,
                 room, offset != 0 ? text(", to be used from offset %zu", offset).c_str() : "");
    }

    /// Does all that could fail before `run`.
    void prepare(const CudaContext& cuda) {
        if (job_.axes > 1) function_ = load_kernel(cuda, gather_ptx, "glcuda_gather", attempt_);
    }

    /// Whether each element would be copied to where it is, for a buffer at that address.
    [[nodiscard]] bool is_onto_itself(CUdeviceptr buffer) const noexcept {
        return job_.axes == 1 && job_.strided == buffer + offset;
    }

    GLCUDA_OUTLINE void run(CUdeviceptr buffer, CUstream stream) const {
        if (is_onto_itself(buffer)) return;
        kernel::Gather job = job_;
        job.dense = buffer + offset;
        if (job.axes == 1)
            return common_driver().copy_on_device.checked(attempt_, to_gl ? job.dense : job.strided,
                                                          to_gl ? job.strided : job.dense, bytes,
                                                          stream);
        kernel::Count spread = job.strided | job.dense | job.sizes[0] | 16;
        for (unsigned axis = 1; axis < job.axes; ++axis)
            spread |= static_cast<kernel::Count>(job.steps[axis]);
        // The largest unit that divides every address and stride.
        job.unit = static_cast<unsigned>(spread & (0 - spread));
        job.sizes[0] /= job.unit;
        job.steps[0] = job.unit;
        job.count = bytes / job.unit;
        launch(function_, blocks_for(job.count), job, stream, attempt_);
    }

    bool to_gl;
    std::size_t offset, bytes;

private:
    Attempt attempt_;
    kernel::Gather job_{};
    CUfunction function_ = nullptr;
};

GLCUDA_END_DETAIL
