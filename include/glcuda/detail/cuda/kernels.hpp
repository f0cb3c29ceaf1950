#pragma once

#include <glcuda/detail/cuda/kernel/jobs.hpp>
#include <glcuda/detail/cuda/kernel/ptx.hpp>
#include <glcuda/detail/cuda/streams.hpp>

#include <map>
#include <mutex>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// The kernels and their job tables, made in each CUDA context at their first use there. They go
/// with the context, so that a graph may hold a launch and no image need keep them warm.
class Kernels {
public:
    struct Name {
        const char* const* ptx;
        const char* function;
    };
    static constexpr Name gather{bytes_ptx, "glcuda_gather"}, merge{bytes_ptx, "glcuda_merge"},
        copy{copy_ptx, "glcuda_copy"}, blending_copy{blending_copy_ptx, "glcuda_copy"};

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

    /// Puts jobs in device memory, without waiting, for `use(address)` to launch on in the stream.
    template <class Use>
    static void with_table(const CudaContext& context, const kernel::Job* jobs, std::size_t count,
                           CUstream stream, const Attempt& attempt, Use use) {
        const Driver& cu = driver();
        const std::size_t bytes = count * sizeof *jobs;
        Kernels& all = instance();
        const std::lock_guard lock{all.mutex_};
        const JobTable& table = idle_table(all.tables_[context.id()], bytes, attempt);
        std::memcpy(table.host, jobs, bytes);
        cu.copy_to_device.checked(attempt, table.device, table.host, bytes, stream);
        use(table.device);
        cu.event_record.checked(attempt, table.idle, stream);
    }

private:
    GLCUDA_PROCESS_WIDE static Kernels& instance() {
        static auto* const kernels = new Kernels;
        return *kernels;
    }

    struct JobTable {
        std::size_t bytes = 0;
        void* host = nullptr;
        CUdeviceptr device = 0;
        CUevent idle = nullptr;
    };

    static const JobTable& idle_table(std::vector<JobTable>& tables, std::size_t bytes,
                                      const Attempt& attempt) {
        const Driver& cu = driver();
        for (const JobTable& table : tables)
            if (table.bytes >= bytes && has_passed(table.idle, attempt)) return table;
        if (tables.empty() || tables.back().bytes != 0) tables.emplace_back();
        JobTable& table = tables.back(); // What a failure leaves half made is finished next time.
        std::size_t size = 4096;
        while (size < bytes) size *= 2;
        if (table.idle == nullptr)
            cu.event_create.checked(attempt, &table.idle, CU_EVENT_DISABLE_TIMING);
        if (table.device != 0) cu.mem_free.checked(attempt, std::exchange(table.device, 0));
        cu.mem_alloc.checked(attempt, &table.device, size);
        cu.host_alloc.checked(attempt, &table.host, size, 0);
        table.bytes = size;
        return table;
    }

    std::mutex mutex_;
    std::map<std::pair<unsigned long long, const Name*>, CUfunction> functions_;
    std::map<unsigned long long, std::vector<JobTable>> tables_;
};

template <class Argument>
void launch(CUfunction function, unsigned blocks, Argument argument, CUstream stream,
            const Attempt& attempt) {
    void* arguments[] = {&argument};
    driver().launch.checked(attempt, function, blocks, 1, 1, kernel::block_size, 1, 1, 0, stream,
                            arguments, nullptr);
}

GLCUDA_END_DETAIL
