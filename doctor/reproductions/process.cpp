// Faults that involve several contexts, threads or processes.
#include "reproductions.hpp"

#include <cstdlib>
#include <future>
#include <stdexcept>
#include <thread>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace doctor {
namespace {

bool mixed_contexts() {
    CUgraphicsResource both[2] = {register_buffer(make_buffer(16))};
    glFinish();
    const GLContext second{&start_drivers()};
    both[1] = register_buffer(make_buffer(16));
    return TRY_CU(cuGraphicsMapResources, 2, both, stream()) == CUDA_ERROR_INVALID_HANDLE;
}

bool context_wait() {
    CU(cuStreamBeginCapture, stream(), CU_STREAM_CAPTURE_MODE_RELAXED);
    reinterpret_cast<CUresult (*)()>(cuda_function("cuCtxSynchronize"))();
    CUgraph graph = nullptr;
    return TRY_CU(cuStreamEndCapture, stream(), &graph) != CUDA_SUCCESS;
}

bool exit_with_threads() {
    static std::promise<void> imported;
    CUcontext cuda = nullptr;
    CU(cuCtxGetCurrent, &cuda);
    std::thread{[cuda] {
        try {
            const GLContext stays_current{&start_drivers()};
            CU(cuCtxSetCurrent, cuda);
            import_some_memory();
            imported.set_value();
            std::this_thread::sleep_for(std::chrono::hours{1});
        } catch (...) {
            imported.set_exception(std::current_exception());
        }
    }}.detach();
    imported.get_future().get();
    expect_crash();
    return false; // The crash, if there is one, comes when the process exits.
}

bool forked_exit() {
#ifdef _WIN32
    throw std::runtime_error{"Windows has no fork"};
#else
    const U buffer = make_buffer(64);
    CUgraphicsResource resource = register_buffer(buffer);
    write_in_cuda(resource, 1);
    if (fork() == 0) {
        alarm(3);
        std::exit(0);
    }
    wait(nullptr);
    expect_crash();
    write_in_cuda(resource, 2);
    return read_back(buffer) != 2 || word_on_gpu(make_buffer(1 << 22, 3)) != 3;
#endif
}

} // namespace

std::vector<Reproduction> process_reproductions() {
    return {{"mixed_contexts", mixed_contexts},
            {"context_wait", context_wait},
            {"exit_with_threads", exit_with_threads},
            {"forked_exit", forked_exit}};
}

} // namespace doctor
