#pragma once

#include <glcuda/detail/copy/kernel/jobs.hpp>
#include <glcuda/detail/copy/kernel/ptx.hpp>
#include <glcuda/detail/cuda/streams.hpp>

#include <map>
#include <mutex>

GLCUDA_BEGIN_DETAIL

/// The kernels, which are loaded into each CUDA context at their first use there. They stay until
/// the context ends, since a graph may hold a launch.
class Kernels {
public:
    struct Name {
        const char* const* ptx;
        const char* function;
    };
    static constexpr Name gather{bytes_ptx, "glcuda_gather"}, merge{bytes_ptx, "glcuda_merge"},
        copy{copy_ptx, "glcuda_copy"}, full_copy{full_copy_ptx, "glcuda_copy"},
        to_video{to_video_ptx, "glcuda_copy"};

    /// The context must be current.
    static CUfunction load(const CudaContext& context, const Name& name, const Attempt& attempt) {
        Kernels& all = instance();
        const std::lock_guard lock{all.mutex_};
        CUfunction& function = all.functions_[{context.id(), &name}];
        if (function != nullptr) return function;
        std::string ptx;
        for (const char* const* piece = name.ptx; *piece != nullptr; ++piece) ptx += *piece;
        CUmodule module = nullptr;
        const CUresult result = driver().module_load(&module, ptx.c_str());
        if (result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
            result == CUDA_ERROR_JIT_COMPILATION_DISABLED)
            fail(Reason::no_driver, attempt,
                 {"the driver cannot compile glcuda's kernel. Install "
                  "libnvidia-ptxjitcompiler, and unset CUDA_DISABLE_PTX_JIT."},
                 result);
        if (result != CUDA_SUCCESS) fail_call(driver().module_load.name, result, attempt);
        driver().module_function.checked(attempt, &function, module, name.function);
        return function;
    }

private:
    GLCUDA_PROCESS_WIDE static Kernels& instance() {
        static auto* const kernels = new Kernels;
        return *kernels;
    }

    std::mutex mutex_;
    std::map<std::pair<unsigned long long, const Name*>, CUfunction> functions_;
};

template <class Argument>
void launch(CUfunction function, unsigned blocks, Argument argument, CUstream stream,
            const Attempt& attempt) {
    void* arguments[] = {&argument};
    driver().launch.checked(attempt, function, blocks, 1, 1, kernel::block_size, 1, 1, 0, stream,
                            arguments, nullptr);
}

GLCUDA_END_DETAIL
