// The functions of both APIs that only shared memory calls.
#pragma once

#include <glcuda/detail/common/driver.hpp>
#include <glcuda/detail/common/pixel_state.hpp>

GLCUDA_BEGIN_DETAIL

struct SharedDriver : CommonDriver {
    GLCUDA_DRIVER_FUNCTION(device_attribute, cuDeviceGetAttribute, "");
    GLCUDA_DRIVER_FUNCTION(vm_granularity, cuMemGetAllocationGranularity, "");
    GLCUDA_DRIVER_FUNCTION(vm_create, cuMemCreate, "");
    GLCUDA_DRIVER_FUNCTION(vm_retain, cuMemRetainAllocationHandle, "");
    GLCUDA_DRIVER_FUNCTION(vm_release, cuMemRelease, "");
    GLCUDA_DRIVER_FUNCTION(vm_properties, cuMemGetAllocationPropertiesFromHandle, "");
    GLCUDA_DRIVER_FUNCTION(vm_export, cuMemExportToShareableHandle, "");
    GLCUDA_DRIVER_FUNCTION(vm_reserve, cuMemAddressReserve, "");
    GLCUDA_DRIVER_FUNCTION(vm_unreserve, cuMemAddressFree, "");
    GLCUDA_DRIVER_FUNCTION(vm_map, cuMemMap, "");
    GLCUDA_DRIVER_FUNCTION(vm_unmap, cuMemUnmap, "");
    GLCUDA_DRIVER_FUNCTION(vm_set_access, cuMemSetAccess, "");
    GLCUDA_DRIVER_FUNCTION(external_import, cuImportExternalMemory, "");
    GLCUDA_DRIVER_FUNCTION(external_destroy, cuDestroyExternalMemory, "");
    GLCUDA_DRIVER_FUNCTION(external_mipmap, cuExternalMemoryGetMappedMipmappedArray, "");
};

inline const SharedDriver& shared_driver() { return load<SharedDriver>(); }

struct SharedGL : PixelGL {
    static constexpr const char* feature = "shared";

    using PixelGL::PixelGL;

    void (*get_bytes_at)(U, U, void*) = system.find("glGetUnsignedBytei_vEXT");
    void (*create_memory_objects)(int, U*) = system.find("glCreateMemoryObjectsEXT");
    void (*delete_memory_objects)(int, const U*) = system.find("glDeleteMemoryObjectsEXT");
    void (*memory_object_parameter)(U, U, const int*) = system.find("glMemoryObjectParameterivEXT");
    void (*import_memory_fd)(U, std::uint64_t, U, int) = system.find("glImportMemoryFdEXT");
    void (*import_memory_win32)(U, std::uint64_t, U,
                                void*) = system.find("glImportMemoryWin32HandleEXT");
    void (*buffer_storage_mem)(U, Size, U, std::uint64_t) = system.find("glBufferStorageMemEXT");
    void (*tex_storage_mem_2d)(U, int, U, int, int, U,
                               std::uint64_t) = system.find("glTexStorageMem2DEXT");
    void (*tex_storage_mem_3d)(U, int, U, int, int, int, U,
                               std::uint64_t) = system.find("glTexStorageMem3DEXT");
    Flag (*is_resident)(U) = system.find("glIsNamedBufferResidentNV");
    void (*make_resident)(U, U) = system.find("glMakeNamedBufferResidentNV");
    void (*make_non_resident)(U) = system.find("glMakeNamedBufferNonResidentNV");

    const bool has_addresses = has(never, never, "GL_NV_shader_buffer_load");
    const bool has_memory_import = has(never, never, "GL_EXT_memory_object_fd") ||
                                   has(never, never, "GL_EXT_memory_object_win32");
};

GLCUDA_END_DETAIL
