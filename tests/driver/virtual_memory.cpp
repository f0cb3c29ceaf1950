// Virtual memory on memfd, and its import as external memory.
#include "state.hpp"
#include "tiles.hpp"

#include <sys/mman.h>
#include <unistd.h>

using namespace test_double;

namespace {

constexpr std::size_t granularity = std::size_t{2} << 20U;

void* host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

struct External : Object {
    unsigned char* data = nullptr;
    std::size_t size = 0;

    ~External() override { munmap(data, size); }
};

struct Physical : Object {
    CUmemAllocationProp properties{};
    int fd = -1, references = 1;

    Physical() { context = nullptr; }
    ~Physical() override { close(fd); }
};

std::map<CUdeviceptr, std::size_t>& reservations() {
    static auto* const all = new std::map<CUdeviceptr, std::size_t>;
    return *all;
}

void release(CUmemGenericAllocationHandle handle) {
    if (--get<Physical>(handle).references == 0) destroy<Physical>(handle);
}

} // namespace

extern "C" {

CUresult cuMemGetAllocationGranularity(std::size_t* size, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
    ENTER();
    *size = granularity;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size,
                     const CUmemAllocationProp* properties, unsigned long long) {
    ENTER();
    if (!state().control.exports_memory) return CUDA_ERROR_NOT_SUPPORTED;
    if (size == 0 || size % granularity != 0) return CUDA_ERROR_INVALID_VALUE;
    if (size > capacity) return CUDA_ERROR_OUT_OF_MEMORY;
    const int fd = memfd_create("test double", MFD_CLOEXEC);
    if (fd < 0) return CUDA_ERROR_OPERATING_SYSTEM;
    Physical& physical = create<Physical>(handle);
    physical.properties = *properties;
    physical.fd = fd;
    if (ftruncate(physical.fd, static_cast<off_t>(size)) != 0) crash("out of shared memory");
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
    ENTER();
    const auto* range = range_at(reinterpret_cast<CUdeviceptr>(address));
    if (range == nullptr || range->second.physical == 0) return CUDA_ERROR_INVALID_VALUE;
    *handle = range->second.physical;
    ++get<Physical>(*handle).references;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    const Call call{__func__};
    release(handle);
    return call.result();
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
    ENTER();
    *properties = get<Physical>(handle).properties;
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void* fd, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long) {
    ENTER();
    if (get<Physical>(handle).properties.requestedHandleTypes != type)
        return CUDA_ERROR_INVALID_VALUE;
    *static_cast<int*>(fd) = dup(get<Physical>(handle).fd);
    return *static_cast<int*>(fd) >= 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t size, std::size_t, CUdeviceptr,
                             unsigned long long) {
    ENTER();
    void* start =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = reinterpret_cast<CUdeviceptr>(start);
    reservations()[*address] = size;
    ++state().control.live;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, std::size_t size) {
    const Call call{__func__};
    if (reservations().erase(address) == 0) crash("an address range was freed twice");
    munmap(host(address), size);
    --state().control.live;
    return call.result();
}

CUresult cuMemMap(CUdeviceptr address, std::size_t size, std::size_t,
                  CUmemGenericAllocationHandle handle, unsigned long long) {
    ENTER();
    Physical& physical = get<Physical>(handle);
    if (mmap(host(address), size, PROT_NONE, MAP_SHARED | MAP_FIXED, physical.fd, 0) == MAP_FAILED)
        return CUDA_ERROR_INVALID_VALUE;
    ++physical.references;
    const auto& [start, reserved] = *std::prev(reservations().upper_bound(address));
    state().ranges[address] = {size, physical.properties.location.id, handle, start, reserved};
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, std::size_t size, const CUmemAccessDesc*,
                        std::size_t) {
    ENTER();
    mprotect(host(address), size, PROT_READ | PROT_WRITE);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, std::size_t size) {
    const Call call{__func__};
    if (state().ranges.count(address) == 0) crash("memory was unmapped twice");
    release(state().ranges[address].physical);
    state().ranges.erase(address);
    mprotect(host(address), size, PROT_NONE);
    return call.result();
}

CUresult cuImportExternalMemory(CUexternalMemory* handle,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC* desc) {
    ENTER_IN_CONTEXT();
    External& memory = create<External>(handle);
    memory.size = desc->size;
    memory.data = static_cast<unsigned char*>(
        mmap(nullptr, memory.size, PROT_READ | PROT_WRITE, MAP_SHARED, desc->handle.fd, 0));
    close(desc->handle.fd);
    return CUDA_SUCCESS;
}

CUresult cuDestroyExternalMemory(CUexternalMemory handle) {
    const Call call{__func__};
    destroy<External>(handle);
    return call.result();
}

CUresult
cuExternalMemoryGetMappedMipmappedArray(CUmipmappedArray* levels, CUexternalMemory handle,
                                        const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC* desc) {
    ENTER_IN_CONTEXT();
    const External& memory = get<External>(handle);
    std::deque<Array> placed;
    if (desc->offset +
            place_levels(placed, desc->arrayDesc, desc->numLevels, memory.data + desc->offset) >
        memory.size)
        return CUDA_ERROR_INVALID_VALUE;
    create<Mipmap>(levels).levels.swap(placed);
    return CUDA_SUCCESS;
}

} // extern "C"
