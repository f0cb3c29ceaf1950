// The kernels' entry points, and the GPU's own ways to reach texels. `./dev ptx` compiles this once
// for each value of GLCUDA_MODULE.
#include <glcuda/detail/copy/kernel/texels.hpp>
#include <glcuda/detail/shared/merge_kernel.hpp>

using namespace glcuda::detail::kernel;

#if GLCUDA_MODULE == 0

extern "C" __global__ void glcuda_gather(const Gather job) {
    gather(job, Count{blockIdx.x} * block_size + threadIdx.x, Count{gridDim.x} * block_size);
}

#elif GLCUDA_MODULE == 4

extern "C" __global__ void glcuda_merge(const Merge job) {
    merge(job, Count{blockIdx.x} * block_size + threadIdx.x, Count{gridDim.x} * block_size);
}

#else

template <class Texel> struct Native { using type = Texel; };
template <> struct Native<Eight> { using type = uint2; };
template <> struct Native<Sixteen> { using type = uint4; };

struct Gpu {
    static __device__ void forget_loads() { asm volatile("" ::: "memory"); }
    static __device__ unsigned bits(float value) { return __float_as_uint(value); }
    static __device__ float real(unsigned value) { return __uint_as_float(value); }
    static __device__ float fma(float a, float b, float c) { return fmaf(a, b, c); }
    static __device__ float clamp(float value, float low, float high) {
        return fminf(fmaxf(value, low), high);
    }
    static __device__ float pow(float base, float power) { return __powf(base, power); }
    static __device__ bool is_nan(float value) { return isnan(value); }
    static __device__ float reciprocal(float value) { return __frcp_rn(value); }
    static __device__ double round(double value) { return rint(value); }

    /// The GPU's conversions saturate. Those to 64 bits do not make 0 of NaN.
    template <class Integer> static __device__ Integer saturate(double value) {
        constexpr bool is_signed = Integer(-1) < Integer(1);
        if (isnan(value)) return 0;
        if constexpr (sizeof(Integer) == 4)
            return is_signed ? __double2int_rn(value) : __double2uint_rn(value);
        else return is_signed ? __double2ll_rn(value) : __double2ull_rn(value);
    }

    static __device__ float from_half(unsigned half) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(half)));
        return value;
    }

    static __device__ unsigned to_half(float value) {
        unsigned short half;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
        return half;
    }

    template <class Texel>
    static GLCUDA_STEP void load_texels(const Operand& operand, const Place& place,
                                        Column& column) {
        using T = typename Native<Texel>::type;
        const int x = static_cast<int>(place.x * sizeof(T)), z = static_cast<int>(place.z);
        const auto each = [&](auto read) {
            GLCUDA_EACH_ROW {
                const T native = read(static_cast<int>(place.y[row]));
                Texel texel;
                memcpy(&texel, &native, sizeof texel);
                to_words(texel, column.values[row]);
            }
        };
        if (operand.kind == Operand::surface_2d)
            each([&](int y) { return surf2Dread<T>(operand.address, x, y); });
        else if (operand.kind == Operand::surface_3d)
            each([&](int y) { return surf3Dread<T>(operand.address, x, y, z); });
        else each([&](int y) { return surf2DLayeredread<T>(operand.address, x, y, z); });
    }

    template <class Texel>
    static GLCUDA_STEP void store_texels(const Operand& operand, const Place& place, unsigned rows,
                                         const Column& column) {
        using T = typename Native<Texel>::type;
        const int x = static_cast<int>(place.x * sizeof(T)), z = static_cast<int>(place.z);
        const auto each = [&](auto write) {
            GLCUDA_EACH_ROW if (row < rows) {
                const Texel texel = from_words<Texel>(column.values[row]);
                T native;
                memcpy(&native, &texel, sizeof texel);
                write(native, static_cast<int>(place.y[row]));
            }
        };
        if (operand.kind == Operand::surface_2d)
            each([&](T texel, int y) { surf2Dwrite(texel, operand.address, x, y); });
        else if (operand.kind == Operand::surface_3d)
            each([&](T texel, int y) { surf3Dwrite(texel, operand.address, x, y, z); });
        else each([&](T texel, int y) { surf2DLayeredwrite(texel, operand.address, x, y, z); });
    }
};

/// The same argument as a Batch, in a form that is indexed where it lies.
union Argument {
    Batch batch;
    unsigned words[sizeof(Batch) / 4];
};

extern "C" __global__ void __launch_bounds__(block_size, 4) glcuda_copy(const Argument argument) {
    constexpr unsigned job_words = sizeof(Job) / 4,
                       before_jobs = sizeof(Batch) / 4 - Batch::room * job_words;
    static_assert(job_words <= block_size);
    __shared__ union {
        Job job;
        unsigned words[job_words];
    } shared;

    const Batch& batch = argument.batch;
    if (threadIdx.x < job_words && batch.table != 0) {
        const Job* table = reinterpret_cast<const Job*>(batch.table);
        shared.words[threadIdx.x] = reinterpret_cast<const unsigned*>(
            table + find_job(table, batch.count, blockIdx.x))[threadIdx.x];
    } else if (threadIdx.x < job_words) {
        shared.words[threadIdx.x] =
            argument.words[before_jobs + job_words * find_job(batch.jobs, batch.count, blockIdx.x) +
                           threadIdx.x];
    }
    __syncthreads();
    const Job& job = shared.job;
    const unsigned block = blockIdx.x - job.first_block;
#if GLCUDA_MODULE == 1
    copy_texels<Gpu>(job, block, threadIdx.x);
#elif GLCUDA_MODULE == 3
    copy_to_video<Gpu>(job, block, threadIdx.x);
#else
    __shared__ Column shares[block_size];
    Column column{};
    const Task task = gather_taps<Gpu>(job, block, threadIdx.x, column);
    if (job.lanes > 1) {
        shares[threadIdx.x] = column;
        __syncthreads();
    }
    finish_texels<Gpu>(job, task, threadIdx.x, shares, column);
#endif
}

#endif
