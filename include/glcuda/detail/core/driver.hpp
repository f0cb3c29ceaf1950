// The CUDA driver, loaded at run time. A feature declares the further functions that it calls in a
// struct like Driver, and loads them with `load`.
#pragma once

#include <glcuda/detail/core/library.hpp>
#include <glcuda/detail/core/workarounds.hpp>

#include <cerrno>

GLCUDA_BEGIN_DETAIL

/// The library, once cuInit has succeeded.
inline const Library& cuda_library();

[[noreturn]] inline void fail_call(const char* call, CUresult result, const Attempt& attempt);

inline int driver_version(const Library& library) noexcept {
    int version = 0;
    CUresult (*get)(int*) = library.find("cuDriverGetVersion");
    return get != nullptr && get(&version) == CUDA_SUCCESS ? version : -1;
}

[[noreturn]] GLCUDA_OUTLINE inline void fail_as_too_old(const Library& library, const char* lack) {
    const int version = driver_version(library);
    fail(Reason::driver_too_old, {"start CUDA"},
         "the driver is for CUDA %d.%d and lacks %s. Install NVIDIA driver 525 or newer.",
         version / 1000, version % 1000 / 10, lack);
}

struct NamedFunction {
    /// Naming the export fixes the ABI, whatever cuda.h renames for a version or for per-thread
    /// streams.
    GLCUDA_OUTLINE explicit NamedFunction(const char* exported)
        : name{exported}, address{cuda_library().find(exported)} {
        if (address.function == nullptr) fail_as_too_old(cuda_library(), name);
    }

    GLCUDA_OUTLINE void check(CUresult result, const Attempt& attempt) const {
        if (result != CUDA_SUCCESS) fail_call(name, result, attempt);
    }

    /// For clean-up calls: a failure goes to the handler, unless the driver has already shut down.
    GLCUDA_OUTLINE bool report(CUresult result) const noexcept {
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED)
            report_failure_of([&] { fail_call(name, result, {"clean up"}); });
        return result == CUDA_SUCCESS;
    }

    const char* name;
    Address address;
};

/// A function of the driver's. A plain call returns its result, `checked` throws on failure, and
/// `reported` tells the error handler.
template <class Signature> struct DriverFunction;

template <class... Args> struct DriverFunction<CUresult(Args...)> : NamedFunction {
    using NamedFunction::NamedFunction;

    CUresult operator()(Args... args) const noexcept {
        CUresult (*function)(Args...) = address;
        return function(args...);
    }
    void checked(const Attempt& attempt, Args... args) const { check((*this)(args...), attempt); }
    bool reported(Args... args) const noexcept { return report((*this)(args...)); }
};

/// Declares a member for a function of cuda.h, whose export has that suffix.
#define GLCUDA_DRIVER_FUNCTION(member, function, suffix)                                           \
    DriverFunction<decltype(::function)> member { #function suffix }

struct Driver {
    GLCUDA_DRIVER_FUNCTION(device_name, cuDeviceGetName, "");
    GLCUDA_DRIVER_FUNCTION(primary_retain, cuDevicePrimaryCtxRetain, "");
    GLCUDA_DRIVER_FUNCTION(primary_release, cuDevicePrimaryCtxRelease, "_v2");
    GLCUDA_DRIVER_FUNCTION(primary_state, cuDevicePrimaryCtxGetState, "");
    GLCUDA_DRIVER_FUNCTION(context_current, cuCtxGetCurrent, "");
    GLCUDA_DRIVER_FUNCTION(context_device, cuCtxGetDevice, "");
    GLCUDA_DRIVER_FUNCTION(context_id, cuCtxGetId, "");
    GLCUDA_DRIVER_FUNCTION(context_push, cuCtxPushCurrent, "_v2");
    GLCUDA_DRIVER_FUNCTION(context_pop, cuCtxPopCurrent, "_v2");
    GLCUDA_DRIVER_FUNCTION(context_synchronize, cuCtxSynchronize, "");
    GLCUDA_DRIVER_FUNCTION(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, "");
    GLCUDA_DRIVER_FUNCTION(stream_create, cuStreamCreate, "");
    GLCUDA_DRIVER_FUNCTION(stream_destroy, cuStreamDestroy, "_v2");
    GLCUDA_DRIVER_FUNCTION(stream_context, cuStreamGetCtx, "");
    GLCUDA_DRIVER_FUNCTION(stream_is_capturing, cuStreamIsCapturing, "");
    GLCUDA_DRIVER_FUNCTION(stream_synchronize, cuStreamSynchronize, "");
    GLCUDA_DRIVER_FUNCTION(stream_wait_event, cuStreamWaitEvent, "");
    GLCUDA_DRIVER_FUNCTION(event_create, cuEventCreate, "");
    GLCUDA_DRIVER_FUNCTION(event_destroy, cuEventDestroy, "_v2");
    GLCUDA_DRIVER_FUNCTION(event_record, cuEventRecord, "");
    GLCUDA_DRIVER_FUNCTION(mem_alloc, cuMemAlloc, "_v2");
    GLCUDA_DRIVER_FUNCTION(mem_free, cuMemFree, "_v2");
    GLCUDA_DRIVER_FUNCTION(copy_to_host, cuMemcpyDtoHAsync, "_v2");
    GLCUDA_DRIVER_FUNCTION(array_describe, cuArray3DGetDescriptor, "_v2");
    GLCUDA_DRIVER_FUNCTION(mipmap_level, cuMipmappedArrayGetLevel, "");
    GLCUDA_DRIVER_FUNCTION(surface_create, cuSurfObjectCreate, "");
    GLCUDA_DRIVER_FUNCTION(surface_destroy, cuSurfObjectDestroy, "");
    GLCUDA_DRIVER_FUNCTION(texture_create, cuTexObjectCreate, "");
    GLCUDA_DRIVER_FUNCTION(texture_destroy, cuTexObjectDestroy, "");
    GLCUDA_DRIVER_FUNCTION(map, cuGraphicsMapResources, "");
    GLCUDA_DRIVER_FUNCTION(unmap, cuGraphicsUnmapResources, "");
    GLCUDA_DRIVER_FUNCTION(unregister, cuGraphicsUnregisterResource, "");
    GLCUDA_DRIVER_FUNCTION(mapped_pointer, cuGraphicsResourceGetMappedPointer, "_v2");
    GLCUDA_DRIVER_FUNCTION(mapped_array, cuGraphicsSubResourceGetMappedArray, "");
    GLCUDA_DRIVER_FUNCTION(mapped_mipmap, cuGraphicsResourceGetMappedMipmappedArray, "");

    // These are in cudaGL.h, which would bring GL/gl.h with it.
    DriverFunction<CUresult(unsigned*, CUdevice*, unsigned, int)> gl_devices{"cuGLGetDevices_v2"};
    DriverFunction<CUresult(CUgraphicsResource*, unsigned, unsigned)> register_buffer{
        "cuGraphicsGLRegisterBuffer"};
    DriverFunction<CUresult(CUgraphicsResource*, unsigned, unsigned, unsigned)> register_image{
        "cuGraphicsGLRegisterImage"};

    /// Null before CUDA 12.4, which brought green contexts.
    CUresult (*stream_green_context)(CUstream, void**) = cuda_library().find("cuStreamGetGreenCtx");
};

/// A struct of driver functions, loaded at first use. A failure throws, and is tried again next
/// time.
template <class Functions> GLCUDA_OUTLINE const Functions& load() {
    static const Functions loaded;
    return loaded;
}

inline const Driver& driver() { return load<Driver>(); }

GLCUDA_OUTLINE inline const char* result_name(const Library& library, CUresult result) noexcept {
    const char* name = nullptr;
    CUresult (*get)(CUresult, const char**) = library.find("cuGetErrorName");
    get(result, &name);
    return name != nullptr ? name : "unknown";
}

GLCUDA_OUTLINE inline Library start_driver() {
    const Attempt attempt{"start CUDA"};
    const Library library = Library::load(cuda_library_name);
    const int version = driver_version(library);
    if (version < 0)
        fail(Reason::no_driver, attempt,
             "%s is missing or is a link stub. Install the NVIDIA driver; start a container with "
             "--gpus all.",
             cuda_library_name);
    if (version < 12000) fail_as_too_old(library, "CUDA 12.0");
    CUresult (*init)(unsigned) = library.find("cuInit");
    if (const CUresult result = init(0); result != CUDA_SUCCESS)
        fail(result, result == CUDA_ERROR_NO_DEVICE ? Reason::no_device : Reason::no_driver,
             attempt,
             "cuInit returned %s (%d). Check that nvidia-smi lists a GPU and that "
             "CUDA_VISIBLE_DEVICES does not hide it.",
             result_name(library, result), static_cast<int>(result));
    if (const Text complaint = read_workaround_switches(); *complaint.c_str() != '\0')
        report(Error{Reason::invalid_argument, complaint.c_str()});
    keep_module_loaded();
    watch_for_fork_and_exit();
    return library;
}

inline const Library& cuda_library() {
    static const Library library = start_driver();
    return library;
}

/// The errors that a kernel leaves on its context, for every later call to return.
inline bool is_kernel_fault(CUresult result) noexcept {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

inline bool is_out_of_descriptors() noexcept {
#ifdef _WIN32
    return false;
#else
    std::FILE* file = std::fopen("/dev/null", "r");
    if (file != nullptr) std::fclose(file);
    return file == nullptr && (errno == EMFILE || errno == ENFILE);
#endif
}

inline void fail_call(const char* call, CUresult result, const Attempt& attempt) {
    Reason reason = Reason::cuda_failure;
    const char* remedy = "The driver gives no cause; glcuda's diagnose() checks the installation.";
    const char* threaded_gl = std::getenv("__GL_THREADED_OPTIMIZATIONS");
    if (is_out_of_descriptors()) {
        remedy = "The process cannot open another file, and the driver needs to. Close some, or "
                 "raise ulimit -n.";
    } else if (result == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT && threaded_gl != nullptr &&
               *threaded_gl != '0') {
        remedy = "__GL_THREADED_OPTIMIZATIONS is set, which moves the GL context to a thread of "
                 "the driver's. Set it to 0.";
    } else if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        reason = Reason::out_of_memory;
        remedy = "Free memory, or ask for less.";
    } else if (result == CUDA_ERROR_INVALID_HANDLE && std::strstr(call, "Register") == nullptr) {
        reason = Reason::wrong_cuda_context;
        remedy = "Use a live stream of the CUDA context that the resource was made in.";
    } else if (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
               result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) {
        reason = Reason::stream_capturing;
        remedy = "A capture is in the way. Use a stream that takes no part in it.";
    } else if (is_kernel_fault(result)) {
        remedy = "An earlier kernel may have faulted; compute-sanitizer finds it.";
    }
    fail(result, reason, attempt, "%s returned %s (%d). %s", call,
         result_name(cuda_library(), result), static_cast<int>(result), remedy);
}

GLCUDA_END_DETAIL
