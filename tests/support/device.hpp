// Plain driver calls, for reading and writing what a view points to without a kernel.
#pragma once

#include "gl_objects.hpp"

#include <cuda.h>

namespace test {

/// Throws unless the call succeeded.
void ok(CUresult result, const char* file = __builtin_FILE(), int line = __builtin_LINE());

/// A non-blocking stream.
class Stream {
public:
    Stream() { ok(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING)); }
    Stream(const Stream&) = delete;
    ~Stream() { cuStreamDestroy(stream_); }

    [[nodiscard]] CUstream get() const { return stream_; }

private:
    CUstream stream_ = nullptr;
};

/// Memory from cuMemAlloc.
class DeviceMemory {
public:
    explicit DeviceMemory(std::size_t size) { ok(cuMemAlloc(&address, size)); }
    DeviceMemory(const DeviceMemory&) = delete;
    ~DeviceMemory() { cuMemFree(address); }

    template <class T> [[nodiscard]] T* as() const { return reinterpret_cast<T*>(address); }

    CUdeviceptr address = 0;
};

/// A CUDA context other than the primary one, current while it lives.
class OwnContext {
public:
    explicit OwnContext(CUdevice device = 0);
    OwnContext(const OwnContext&) = delete;
    ~OwnContext() { cuCtxDestroy(context); }

    CUcontext context = nullptr;
};

/// Leaves the thread with no CUDA context while it lives.
class NoCudaContext {
public:
    NoCudaContext() { ok(cuCtxPopCurrent(&context_)); }
    NoCudaContext(const NoCudaContext&) = delete;
    ~NoCudaContext() { cuCtxPushCurrent(context_); }

private:
    CUcontext context_ = nullptr;
};

/// Captures a stream of its own, in the strictest mode.
class Capture {
public:
    explicit Capture(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
        ok(cuStreamBeginCapture(stream.get(), mode));
    }

    /// Ends the capture and runs the graph so many times. False if it was ruined.
    [[nodiscard]] bool replay(int times = 1) const;

    Stream stream;
};

CUcontext current_cuda_context();
std::size_t free_device_memory();

// These wait for the stream.
Bytes read_device(CUdeviceptr address, std::size_t size, CUstream stream);
void write_device(CUdeviceptr address, const Bytes& bytes, CUstream stream);
Bytes read_array(CUarray array, std::size_t texel_size, CUstream stream);
void write_array(CUarray array, const Bytes& texels, CUstream stream);

template <class Span> Bytes read(const Span& span, CUstream stream) {
    return read_device(span.device_ptr(), span.size_bytes(), stream);
}

// These do not wait.
void fill_words(CUdeviceptr address, std::size_t count, unsigned word, CUstream stream);

template <class Span> void fill(const Span& span, unsigned word, CUstream stream) {
    fill_words(span.device_ptr(), span.size_bytes() / 4, word, stream);
}

Bytes filled(std::size_t size, unsigned word);

/// Queues work that holds the stream up.
void stall(CUstream stream, unsigned microseconds = 50'000);

} // namespace test

// From cudaGL.h, which does not get on with glad.
extern "C" {
CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource*, GLuint, unsigned);
CUresult cuGraphicsGLRegisterImage(CUgraphicsResource*, GLuint, GLenum, unsigned);
}
