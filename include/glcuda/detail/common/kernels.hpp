#pragma once

#include <glcuda/detail/common/driver.hpp>

#include <map>
#include <string>

GLCUDA_BEGIN_DETAIL

inline constexpr unsigned threads_in_block = 256;

/// For the kernels that loop over whatever their grid leaves.
constexpr unsigned blocks_for(unsigned long long threads) noexcept {
    return threads < (1U << 24U) ? static_cast<unsigned>(threads / threads_in_block + 1) : 65536;
}

/// The kernels that each CUDA context has. They stay until the context ends, since a graph may hold
/// a launch.
struct LoadedKernels {
    GLCUDA_PROCESS_WIDE static LoadedKernels& all() {
        static auto* const one = new LoadedKernels;
        return *one;
    }

    std::mutex mutex;
    std::map<std::pair<unsigned long long, const void*>, CUfunction> functions;
};

/// The one kernel of a module, whose PTX is a list of pieces that ends in null. The driver compiles
/// it at its first use in a context, which must be current.
GLCUDA_OUTLINE inline CUfunction load_kernel(const CudaContext& context, const char* const* ptx,
                                             const char* name, const Attempt& attempt) {
    LoadedKernels& loaded = LoadedKernels::all();
    const std::lock_guard lock{loaded.mutex};
    CUfunction& function = loaded.functions[{context.id(), ptx}];
    if (function != nullptr) return function;
    std::string source;
    for (; *ptx != nullptr; ++ptx) source += *ptx;
    const CommonDriver& cu = common_driver();
    CUmodule module = nullptr;
    const CUresult result = cu.module_load(&module, source.c_str());
    if (result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
        result == CUDA_ERROR_JIT_COMPILATION_DISABLED)
        fail(result, Reason::no_driver, attempt,
             "the driver cannot compile glcuda's kernel. Install libnvidia-ptxjitcompiler, and "
             "unset CUDA_DISABLE_PTX_JIT.");
    cu.module_load.check(result, attempt);
    cu.module_function.checked(attempt, &function, module, name);
    return function;
}

template <class Argument>
void launch(CUfunction function, unsigned blocks, Argument argument, CUstream stream,
            const Attempt& attempt) {
    void* arguments[] = {&argument};
    common_driver().launch.checked(attempt, function, blocks, 1, 1, threads_in_block, 1, 1, 0,
                                   stream, arguments, nullptr);
}

GLCUDA_END_DETAIL
