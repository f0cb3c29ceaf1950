// Arrays, and surface and texture objects.
#include "state.hpp"

#include <algorithm>

using namespace test_double;

std::size_t Array::row_bytes() const {
    std::size_t size = 4;
    if (desc.Format == CU_AD_FORMAT_UNSIGNED_INT8 || desc.Format == CU_AD_FORMAT_SIGNED_INT8)
        size = 1;
    if (desc.Format == CU_AD_FORMAT_UNSIGNED_INT16 || desc.Format == CU_AD_FORMAT_SIGNED_INT16 ||
        desc.Format == CU_AD_FORMAT_HALF)
        size = 2;
    return size * desc.NumChannels * desc.Width;
}

std::size_t Array::bytes() const {
    return row_bytes() * desc.Height * std::max<std::size_t>(desc.Depth, 1);
}

std::size_t Array::slice_bytes() const {
    return layer_pitch != 0 ? layer_pitch : row_bytes() * desc.Height;
}

void Mipmap::allocate(CUDA_ARRAY3D_DESCRIPTOR desc, unsigned count) {
    const auto halve = [](std::size_t& size) { size = size > 1 ? size / 2 : size; };
    for (unsigned i = 0; i < count; ++i) {
        Array& level = levels.emplace_back();
        level.desc = desc;
        level.own.assign(level.bytes(), poison);
        level.data = level.own.data();
        halve(desc.Width);
        halve(desc.Height);
        if ((desc.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) == 0) halve(desc.Depth);
    }
}

extern "C" {

CUresult cuArray3DCreate(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* desc) {
    ENTER_IN_CONTEXT();
    Array& array = create<Array>(handle);
    array.desc = *desc;
    array.own.assign(array.bytes(), poison);
    array.data = array.own.data();
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray handle) {
    const Call call{__func__};
    get<Array>(handle).context->synchronize();
    destroy<Array>(handle);
    return call.result();
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* desc, CUarray handle) {
    ENTER_IN_CONTEXT();
    *desc = reinterpret_cast<Array*>(handle)->desc;
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* handle, const CUDA_ARRAY3D_DESCRIPTOR* desc,
                                unsigned levels) {
    ENTER_IN_CONTEXT();
    create<Mipmap>(handle).allocate(*desc, levels);
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray handle) {
    const Call call{__func__};
    get<Mipmap>(handle).context->synchronize();
    destroy<Mipmap>(handle);
    return call.result();
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray handle, unsigned level) {
    ENTER_IN_CONTEXT();
    auto& levels = reinterpret_cast<Mipmap*>(handle)->levels;
    if (level >= levels.size()) return CUDA_ERROR_INVALID_VALUE;
    *array = reinterpret_cast<CUarray>(&levels[level]);
    return CUDA_SUCCESS;
}

// Like the real one, it does not ask whether the array allows surfaces.
CUresult cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* desc) {
    ENTER_IN_CONTEXT();
    create<Surface>(surface).array = reinterpret_cast<const Array*>(desc->res.array.hArray);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC*,
                           const CUDA_TEXTURE_DESC*, const CUDA_RESOURCE_VIEW_DESC*) {
    ENTER_IN_CONTEXT();
    create<Object>(texture);
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectDestroy(CUsurfObject surface) {
    const Call call{__func__};
    destroy<Object>(surface);
    return call.result();
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
    const Call call{__func__};
    destroy<Object>(texture);
    return call.result();
}

} // extern "C"
