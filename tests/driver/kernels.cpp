// Runs glcuda's kernels on the host, thread by thread, from the very C++ that their PTX is made of.
#include "state.hpp"

#include <glcuda/detail/copy/kernel/texels.hpp>
#include <glcuda/detail/shared/merge_kernel.hpp>

#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>

using namespace test_double;
using namespace glcuda::detail::kernel;

namespace {

struct Host {
    template <class To, class From> static To cast(From from) {
        To to{};
        std::memcpy(&to, &from, sizeof to);
        return to;
    }

    static void forget_loads() {}
    static unsigned bits(float value) { return cast<unsigned>(value); }
    static float real(unsigned value) { return cast<float>(value); }
    static float fma(float a, float b, float c) { return static_cast<float>(double{a} * b + c); }
    static float clamp(float value, float low, float high) {
        return value > high ? high : value > low ? value : low;
    }
    static float pow(float base, float power) { return std::pow(base, power); }
    static bool is_nan(float value) { return std::isnan(value); }
    static float reciprocal(float value) { return 1 / value; }
    static double round(double value) { return std::rint(value); }

    template <class Integer> static Integer saturate(double value) {
        using Limits = std::numeric_limits<Integer>;
        if (std::isnan(value)) return 0;
        if (value <= static_cast<double>(Limits::min())) return Limits::min();
        return value >= static_cast<double>(Limits::max()) ? Limits::max()
                                                           : static_cast<Integer>(std::rint(value));
    }

    // Scaling by 2^112 moves the exponent between the two biases, denormals included.
    static float from_half(unsigned half) {
        const unsigned sign = (half & 0x8000U) << 16U, rest = (half & 0x7FFFU) << 13U;
        return real(sign |
                    (rest >= 0x0F800000U ? rest | 0x7F800000U : bits(real(rest) * 0x1p112F)));
    }

    static unsigned to_half(float value) {
        const unsigned sign = bits(value) >> 16U & 0x8000U;
        const float size = std::abs(value);
        if (!(size < 65520)) return sign | (std::isnan(value) ? 0x7FFFU : 0x7C00U);
        if (size < 0x1p-14F) return sign | static_cast<unsigned>(std::lrint(size * 0x1p24F));
        const unsigned shifted = bits(size * 0x1p-112F);
        return sign | (shifted + 0xFFFU + (shifted >> 13U & 1U)) >> 13U;
    }

    /// A surface access of the wrong kind or size, or outside the array, faults on a GPU.
    static unsigned char* texel(const Operand& end, const Place& place, unsigned row,
                                std::size_t size) {
        const Array& array = *reinterpret_cast<const Surface*>(end.address)->array;
        const auto kind = (array.desc.Flags & CUDA_ARRAY3D_LAYERED) != 0 ? Operand::surface_layers
                          : array.desc.Depth > 0                         ? Operand::surface_3d
                                                                         : Operand::surface_2d;
        if (kind != end.kind || size * array.desc.Width != array.row_bytes() ||
            place.x >= array.desc.Width || place.y[row] >= array.desc.Height ||
            (place.z > 0 && place.z >= array.desc.Depth))
            crash("a kernel used a surface wrongly");
        return array.data + place.z * array.slice_bytes() + place.y[row] * array.row_bytes() +
               place.x * size;
    }

    template <class Texel>
    static void load_texels(const Operand& end, const Place& place, Column& column) {
        for (unsigned row = 0; row < rows_per_thread; ++row)
            std::memcpy(column.values[row], texel(end, place, row, sizeof(Texel)), sizeof(Texel));
    }

    template <class Texel>
    static void store_texels(const Operand& end, const Place& place, unsigned rows,
                             const Column& column) {
        for (unsigned row = 0; row < rows_per_thread && row < rows; ++row)
            std::memcpy(texel(end, place, row, sizeof(Texel)), column.values[row], sizeof(Texel));
    }
};

enum Function : std::uintptr_t { gathers = 1, merges, copies };

void run_full_block(const Job& job, unsigned block) {
    Column columns[block_size] = {};
    Task tasks[block_size];
    for (unsigned thread = 0; thread < block_size; ++thread)
        tasks[thread] = gather_taps<Host>(job, block, thread, columns[thread]);
    for (unsigned thread = 0; thread < block_size; ++thread)
        finish_texels<Host>(job, tasks[thread], thread, columns, columns[thread]);
}

void copy_batch(const Batch& batch, unsigned blocks) {
    const Job* jobs = batch.table != 0 ? reinterpret_cast<const Job*>(batch.table) : batch.jobs;
    for (unsigned block = 0; block < blocks; ++block) {
        const Job& job = jobs[find_job(jobs, batch.count, block)];
        if (needs_full_kernel(job)) {
            run_full_block(job, block - job.first_block);
            continue;
        }
        for (unsigned thread = 0; thread < block_size; ++thread)
            (job.to_video ? copy_to_video<Host> : copy_texels<Host>)(job, block - job.first_block,
                                                                     thread);
    }
}

} // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* ptx) {
    ENTER_IN_CONTEXT();
    *module = reinterpret_cast<CUmodule>(1);
    return std::strstr(static_cast<const char*>(ptx), ".entry glcuda_") != nullptr
               ? CUDA_SUCCESS
               : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
    ENTER_IN_CONTEXT();
    const std::string_view wanted = name;
    *function = reinterpret_cast<CUfunction>(wanted == "glcuda_gather"  ? gathers
                                             : wanted == "glcuda_merge" ? merges
                                                                        : copies);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned,
                        unsigned, unsigned, unsigned, CUstream stream, void** arguments, void**) {
    ENTER_IN_CONTEXT();
    if (blocks == 0) return CUDA_ERROR_INVALID_VALUE;
    switch (reinterpret_cast<std::uintptr_t>(function)) {
    case gathers:
        return enqueue(stream, [job = *static_cast<Gather*>(*arguments)] { gather(job, 0, 1); });
    case merges:
        return enqueue(stream, [job = *static_cast<Merge*>(*arguments)] { merge(job, 0, 1); });
    default:
        return enqueue(stream, [batch = *static_cast<Batch*>(*arguments), blocks] {
            copy_batch(batch, blocks);
        });
    }
}

} // extern "C"
