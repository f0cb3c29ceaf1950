#include "host_arrays.hpp"

#include <glcuda/detail/common/device_range.hpp>

#include <algorithm>
#include <future>

namespace binding {
namespace {

constexpr core::Attempt copying{"copy a host array"};

struct Axis {
    std::int64_t size, from_step, to_step; ///< The steps are in bytes.
};

/// One core cannot keep up with the memory, so a large run is shared out.
void copy_run(const char* from, char* to, std::size_t bytes) {
    constexpr std::size_t least_share = std::size_t{4} << 20U;
    if (bytes < 2 * least_share) return static_cast<void>(std::memcpy(to, from, bytes));
    const std::size_t share = std::max(least_share, bytes / 4 + 1);
    std::vector<std::future<void>> others;
    for (std::size_t at = share; at < bytes; at += share)
        others.push_back(std::async(std::launch::async, [=] {
            std::memcpy(to + at, from + at, std::min(share, bytes - at));
        }));
    std::memcpy(to, from, share);
}

/// Copies `run` bytes for each place along the axes, the slowest of which comes first.
void copy_runs(const char* from, char* to, const Axis* axis, const Axis* end, std::size_t run) {
    if (axis == end) copy_run(from, to, run);
    else
        for (std::int64_t i = 0; i < axis->size; ++i)
            copy_runs(from + i * axis->from_step, to + i * axis->to_step, axis + 1, end, run);
}

char* start_of(const DLTensor& tensor) {
    return static_cast<char*>(tensor.data) + tensor.byte_offset;
}
std::int64_t element_size(const DLTensor& tensor) {
    return std::int64_t{tensor.dtype.bits} / 8 * tensor.dtype.lanes;
}

} // namespace

// The GIL guards it. It is never destroyed, because the driver may have shut down by then.
std::vector<HostArrays::Block>& HostArrays::spares() {
    static auto* const blocks = new std::vector<Block>;
    return *blocks;
}

std::size_t HostArrays::free_spares() {
    std::vector<Block> blocks = std::exchange(spares(), {});
    const std::size_t count = blocks.size();
    without_gil([&] { blocks.clear(); }); // Freeing waits for the device.
    return count;
}

HostArrays::~HostArrays() {
    if (stand_ins_.empty()) return;
    spares().clear();
    for (StandIn& stand_in : stand_ins_) spares().push_back(std::move(stand_in.block));
    std::reverse(spares().begin(), spares().end());
}

// A program's batches are mostly alike, so only the block that had this place last time is tried.
HostArrays::Block HostArrays::take_block(std::size_t bytes, const core::ContextPtr& cuda) {
    if (!spares().empty()) {
        Block spare = std::move(spares().back());
        spares().pop_back();
        if (spare.bytes >= bytes && spare.memory.deleter().context->id() == cuda->id())
            return spare;
    }
    const core::CommonDriver& cu = core::common_driver();
    return {core::make_handle(cuda, copying, cu.host_alloc, cu.host_free, bytes, 0U), bytes};
}

void HostArrays::make_reachable(DLTensor& tensor, bool is_written, const core::ContextPtr& cuda,
                                CUstream stream) {
    // PyTorch does not say that a tensor is pinned, so the driver is asked.
    tensor.device.device_type = kDLCUDAHost;
    core::require_within_limit(tensor, copying);
    const core::ContextScope scope{*cuda, copying};
    unsigned type = 0;
    if (core::element_bytes(tensor) == 0 ||
        core::pointer_attribute(type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                reinterpret_cast<CUdeviceptr>(start_of(tensor)), copying))
        return;
    if (core::is_capturing(stream))
        refuse(Reason::stream_capturing, "copy a host array: the stream is being captured, and a "
                                         "graph can use only pinned memory. Pin the array.");

    const auto rank = static_cast<std::size_t>(tensor.ndim);
    std::vector<std::int64_t> array_strides(rank), own_strides(rank);
    std::int64_t dense = 1, count = 1;
    for (std::size_t i = rank; i-- > 0; dense *= tensor.shape[i]) {
        array_strides[i] = tensor.strides != nullptr ? tensor.strides[i] : dense;
        if (array_strides[i] != 0) own_strides[i] = std::exchange(count, count * tensor.shape[i]);
    }
    Block block = take_block(static_cast<std::size_t>(count * element_size(tensor)), cuda);
    StandIn& made = stand_ins_.emplace_back(StandIn{
        tensor, std::move(array_strides), std::move(own_strides), std::move(block), is_written});
    if (!is_written) without_gil([&] { copy_elements(made); });
    tensor.data = made.block.memory.get();
    tensor.byte_offset = 0;
    tensor.strides = made.own_strides.data();
}

void HostArrays::copy_elements(const StandIn& stand_in) {
    const std::int64_t element = element_size(stand_in.array);
    std::vector<Axis> axes;
    for (std::size_t i = 0; i < stand_in.own_strides.size(); ++i) {
        Axis axis{stand_in.array.shape[i], stand_in.array_strides[i] * element,
                  stand_in.own_strides[i] * element};
        if (stand_in.is_written) std::swap(axis.from_step, axis.to_step);
        if (axis.size > 1 && axis.from_step != 0) axes.push_back(axis);
    }
    std::int64_t run = element;
    for (; !axes.empty() && axes.back().from_step == run && axes.back().to_step == run;
         axes.pop_back())
        run *= axes.back().size;
    char *from = start_of(stand_in.array), *to = static_cast<char*>(stand_in.block.memory.get());
    if (stand_in.is_written) std::swap(from, to);
    copy_runs(from, to, axes.data(), axes.data() + axes.size(), static_cast<std::size_t>(run));
}

void HostArrays::finish(CUstream stream) const {
    if (stand_ins_.empty()) return;
    const core::ContextScope scope{*stand_ins_.front().block.memory.deleter().context, copying};
    core::driver().stream_synchronize.checked(copying, stream);
    for (const StandIn& stand_in : stand_ins_)
        if (stand_in.is_written) copy_elements(stand_in);
}

} // namespace binding
