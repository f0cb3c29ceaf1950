// The double's exportable memory is made of POSIX files. On Windows it is a device that has none.
#include "../driver/state.hpp"

namespace {
const bool switched_off = (test_double::state().control.exports_memory = false);
}

#define UNSUPPORTED(name, ...)                                                                     \
    CUresult name(__VA_ARGS__) { return CUDA_ERROR_NOT_SUPPORTED; }

using Handle = CUmemGenericAllocationHandle;
using Flags = unsigned long long;
using std::size_t;

UNSUPPORTED(cuMemGetAllocationGranularity, size_t*, const CUmemAllocationProp*,
            CUmemAllocationGranularity_flags)
UNSUPPORTED(cuMemCreate, Handle*, size_t, const CUmemAllocationProp*, Flags)
UNSUPPORTED(cuMemRetainAllocationHandle, Handle*, void*)
UNSUPPORTED(cuMemRelease, Handle)
UNSUPPORTED(cuMemGetAllocationPropertiesFromHandle, CUmemAllocationProp*, Handle)
UNSUPPORTED(cuMemExportToShareableHandle, void*, Handle, CUmemAllocationHandleType, Flags)
UNSUPPORTED(cuMemAddressReserve, CUdeviceptr*, size_t, size_t, CUdeviceptr, Flags)
UNSUPPORTED(cuMemAddressFree, CUdeviceptr, size_t)
UNSUPPORTED(cuMemMap, CUdeviceptr, size_t, size_t, Handle, Flags)
UNSUPPORTED(cuMemSetAccess, CUdeviceptr, size_t, const CUmemAccessDesc*, size_t)
UNSUPPORTED(cuMemUnmap, CUdeviceptr, size_t)
UNSUPPORTED(cuImportExternalMemory, CUexternalMemory*, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC*)
UNSUPPORTED(cuDestroyExternalMemory, CUexternalMemory)
UNSUPPORTED(cuExternalMemoryGetMappedMipmappedArray, CUmipmappedArray*, CUexternalMemory,
            const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC*)
