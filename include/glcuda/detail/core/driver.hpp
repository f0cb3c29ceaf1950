#pragma once

#include <glcuda/detail/base/exit.hpp>
#include <glcuda/detail/core/failure.hpp>
#include <glcuda/detail/core/library.hpp>

#include <cerrno>

// Each entry: our name, the function in cuda.h that gives its type, and the suffix of the export.
// Naming the export fixes the ABI, whatever cuda.h renames for a version or for per-thread streams.
#define GLCUDA_DRIVER_ENTRIES(X)                                                                   \
    X(get_error_name, cuGetErrorName, "")                                                          \
    X(init, cuInit, "")                                                                            \
    X(device_count, cuDeviceGetCount, "")                                                          \
    X(device_get, cuDeviceGet, "")                                                                 \
    X(device_name, cuDeviceGetName, "")                                                            \
    X(device_uuid, cuDeviceGetUuid, "_v2")                                                         \
    X(primary_retain, cuDevicePrimaryCtxRetain, "")                                                \
    X(primary_release, cuDevicePrimaryCtxRelease, "_v2")                                           \
    X(primary_state, cuDevicePrimaryCtxGetState, "")                                               \
    X(context_current, cuCtxGetCurrent, "")                                                        \
    X(context_device, cuCtxGetDevice, "")                                                          \
    X(context_id, cuCtxGetId, "")                                                                  \
    X(context_push, cuCtxPushCurrent, "_v2")                                                       \
    X(context_pop, cuCtxPopCurrent, "_v2")                                                         \
    X(context_synchronize, cuCtxSynchronize, "")                                                   \
    X(stream_is_capturing, cuStreamIsCapturing, "")                                                \
    X(stream_synchronize, cuStreamSynchronize, "")                                                 \
    X(stream_wait_event, cuStreamWaitEvent, "")                                                    \
    X(event_create, cuEventCreate, "")                                                             \
    X(event_destroy, cuEventDestroy, "_v2")                                                        \
    X(event_record, cuEventRecord, "")                                                             \
    X(event_query, cuEventQuery, "")                                                               \
    X(event_synchronize, cuEventSynchronize, "")                                                   \
    X(mem_alloc, cuMemAlloc, "_v2")                                                                \
    X(mem_free, cuMemFree, "_v2")                                                                  \
    X(host_alloc, cuMemHostAlloc, "")                                                              \
    X(host_free, cuMemFreeHost, "")                                                                \
    X(copy_to_device, cuMemcpyHtoDAsync, "_v2")                                                    \
    X(copy_to_host, cuMemcpyDtoHAsync, "_v2")                                                      \
    X(copy_on_device, cuMemcpyDtoDAsync, "_v2")                                                    \
    X(copy_3d, cuMemcpy3DAsync, "_v2")                                                             \
    X(pointer_attribute, cuPointerGetAttribute, "")                                                \
    X(vm_granularity, cuMemGetAllocationGranularity, "")                                           \
    X(vm_create, cuMemCreate, "")                                                                  \
    X(vm_retain, cuMemRetainAllocationHandle, "")                                                  \
    X(vm_release, cuMemRelease, "")                                                                \
    X(vm_properties, cuMemGetAllocationPropertiesFromHandle, "")                                   \
    X(vm_export, cuMemExportToShareableHandle, "")                                                 \
    X(vm_reserve, cuMemAddressReserve, "")                                                         \
    X(vm_unreserve, cuMemAddressFree, "")                                                          \
    X(vm_map, cuMemMap, "")                                                                        \
    X(vm_unmap, cuMemUnmap, "")                                                                    \
    X(vm_set_access, cuMemSetAccess, "")                                                           \
    X(device_attribute, cuDeviceGetAttribute, "")                                                  \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, "")                                \
    X(stream_create, cuStreamCreate, "")                                                           \
    X(stream_destroy, cuStreamDestroy, "_v2")                                                      \
    X(stream_context, cuStreamGetCtx, "")                                                          \
    X(module_load, cuModuleLoadData, "")                                                           \
    X(module_function, cuModuleGetFunction, "")                                                    \
    X(launch, cuLaunchKernel, "")                                                                  \
    X(external_import, cuImportExternalMemory, "")                                                 \
    X(external_destroy, cuDestroyExternalMemory, "")                                               \
    X(external_mipmap, cuExternalMemoryGetMappedMipmappedArray, "")                                \
    X(array_create, cuArray3DCreate, "_v2")                                                        \
    X(array_describe, cuArray3DGetDescriptor, "_v2")                                               \
    X(array_destroy, cuArrayDestroy, "")                                                           \
    X(mipmap_create, cuMipmappedArrayCreate, "")                                                   \
    X(mipmap_destroy, cuMipmappedArrayDestroy, "")                                                 \
    X(mipmap_level, cuMipmappedArrayGetLevel, "")                                                  \
    X(surface_create, cuSurfObjectCreate, "")                                                      \
    X(surface_destroy, cuSurfObjectDestroy, "")                                                    \
    X(texture_create, cuTexObjectCreate, "")                                                       \
    X(texture_destroy, cuTexObjectDestroy, "")                                                     \
    X(map, cuGraphicsMapResources, "")                                                             \
    X(unmap, cuGraphicsUnmapResources, "")                                                         \
    X(unregister, cuGraphicsUnregisterResource, "")                                                \
    X(mapped_pointer, cuGraphicsResourceGetMappedPointer, "_v2")                                   \
    X(mapped_array, cuGraphicsSubResourceGetMappedArray, "")                                       \
    X(mapped_mipmap, cuGraphicsResourceGetMappedMipmappedArray, "")

GLCUDA_BEGIN_DETAIL

[[noreturn]] inline void fail_call(const char* call, CUresult result, const Attempt& attempt);

/// A driver function that knows its name, for messages.
template <class Pointer> struct Entry;

template <class... Args> struct Entry<CUresult (*)(Args...)> {
    const char* name;
    CUresult (*function)(Args...) = nullptr;

    CUresult operator()(Args... args) const noexcept { return function(args...); }

    void checked(const Attempt& attempt, Args... args) const {
        const CUresult result = function(args...);
        if (result != CUDA_SUCCESS) fail_call(name, result, attempt);
    }
};

struct Driver {
#define GLCUDA_X(member, function, suffix) Entry<decltype(&::function)> member{#function suffix};
    GLCUDA_DRIVER_ENTRIES(GLCUDA_X)
#undef GLCUDA_X

    // These are in cudaGL.h, which would bring GL/gl.h with it.
    Entry<CUresult (*)(unsigned*, CUdevice*, unsigned, int)> gl_devices{"cuGLGetDevices_v2"};
    Entry<CUresult (*)(CUgraphicsResource*, unsigned, unsigned)> register_buffer{
        "cuGraphicsGLRegisterBuffer"};
    Entry<CUresult (*)(CUgraphicsResource*, unsigned, unsigned, unsigned)> register_image{
        "cuGraphicsGLRegisterImage"};

    /// cuStreamGetGreenCtx. Null before CUDA 12.4, which brought green contexts.
    CUresult (*stream_green_context)(CUstream, void**) = nullptr;

    int version = 0;
};

inline std::string version_text(int version) {
    return text(version / 1000, ".", version % 1000 / 10);
}

inline std::string result_text(const Driver& cu, CUresult result) {
    const char* name = nullptr;
    cu.get_error_name(result, &name);
    return text(name, " (", static_cast<int>(result), ")");
}

inline Driver load_driver() {
    const char* file = cuda_library_name;
    const Attempt attempt{"start CUDA"};
    const Library library = Library::load(file);
    CUresult (*get_version)(int*) = nullptr;
    Driver cu;
    if (!library.find(get_version, "cuDriverGetVersion") ||
        get_version(&cu.version) != CUDA_SUCCESS)
        fail(Reason::no_driver, attempt, file, " is missing or is a link stub. Install the NVIDIA ",
             "driver; start a container with --gpus all.");

    const auto too_old = [&](const char* lack) {
        fail(Reason::driver_too_old, attempt, "the driver is for CUDA ", version_text(cu.version),
             " and lacks ", lack, ". Install NVIDIA driver 525 or newer.");
    };
    if (cu.version < 12000) too_old("CUDA 12.0");
    const auto address = [&](const char* name) {
        const Function found = library.address(name);
        if (found == nullptr) too_old(name);
        return found;
    };
#define GLCUDA_LOAD(entry)                                                                         \
    (entry).function = reinterpret_cast<decltype((entry).function)>(address((entry).name))
#define GLCUDA_X(member, ...) GLCUDA_LOAD(cu.member);
    GLCUDA_DRIVER_ENTRIES(GLCUDA_X)
    GLCUDA_LOAD(cu.gl_devices);
    GLCUDA_LOAD(cu.register_buffer);
    GLCUDA_LOAD(cu.register_image);
#undef GLCUDA_X
#undef GLCUDA_LOAD

    library.find(cu.stream_green_context, "cuStreamGetGreenCtx");

    if (const CUresult result = cu.init(0); result != CUDA_SUCCESS)
        fail(result == CUDA_ERROR_NO_DEVICE ? Reason::no_device : Reason::no_driver, attempt,
             {"cuInit returned ", result_text(cu, result),
              ". Check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES ",
              "does not hide it."},
             result);
    if (const std::string complaint = WorkaroundSwitches::get().complaint(); !complaint.empty())
        report(Error{Reason::invalid_argument, complaint});
    keep_module_loaded();
    watch_for_fork_and_exit();
    return cu;
}

/// The driver, loaded and initialised on first use. A failure throws, and is tried again next time.
inline const Driver& driver() {
    static const Driver table = load_driver();
    return table;
}

/// The errors that a kernel leaves on its context, for every later call to return.
inline bool is_kernel_fault(CUresult result) noexcept {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

/// Whether the driver would not do something, so that a slower way may still work.
inline bool is_refusal(const Error& error) noexcept {
    return error.result() != CUDA_SUCCESS ? !is_kernel_fault(error.result())
                                          : error.reason() == Reason::gl_failure;
}

/// Runs `action`, and returns true. If the driver refuses it and `may_refuse`, returns false.
inline bool unless_refused(bool may_refuse, Action action) {
    const std::optional<Error> error = error_from(action);
    if (error && !(may_refuse && is_refusal(*error))) raise(*error);
    return !error;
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

inline bool has_threaded_gl() noexcept {
    const char* setting = std::getenv("__GL_THREADED_OPTIMIZATIONS");
    return setting != nullptr && *setting != '0';
}

inline void fail_call(const char* call, CUresult result, const Attempt& attempt) {
    Reason reason = Reason::cuda_failure;
    const char* remedy = "The driver gives no cause; glcuda's diagnose() checks the installation.";
    if (is_out_of_descriptors()) {
        remedy = "The process cannot open another file, and the driver needs to. Close some, or "
                 "raise ulimit -n.";
    } else if (result == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT && has_threaded_gl()) {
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
    fail(reason, attempt, {call, " returned ", result_text(driver(), result), ". ", remedy},
         result);
}

GLCUDA_END_DETAIL

#undef GLCUDA_DRIVER_ENTRIES
