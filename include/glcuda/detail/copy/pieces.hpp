// Matches an array with a region of an image, and cuts the two into what one kernel job can do.
#pragma once

#include <glcuda/detail/common/pixels.hpp>
#include <glcuda/detail/copy/array_checks.hpp>
#include <glcuda/detail/copy/request.hpp>

GLCUDA_BEGIN_DETAIL

/// An array, whose depth counts its slices or its images, and the box that it goes with.
struct Piece {
    DeviceArray array;
    Box box;
    Extent tile;          ///< What one slice of the array covers.
    unsigned columns = 0; ///< Of tiles, if the box is an atlas.

    /// Some of the array's slices.
    [[nodiscard]] GLCUDA_OUTLINE DeviceArray slices(unsigned first, unsigned count) const noexcept {
        DeviceArray part = array;
        part.data = advanced(array.data, array.strides.z * first);
        if (part.chroma.data != nullptr)
            part.chroma.data = advanced(array.chroma.data, array.chroma.batch_stride * first);
        part.extent.depth = count;
        return part;
    }
};

GLCUDA_OUTLINE inline Box locate(const CopyTarget& target, const Storage& storage,
                                 const Attempt& attempt) {
    const unsigned level = storage.checked_level(target.level, attempt);
    const Extent whole = storage.stacked_extent(level);
    const Box box{level, target.origin.x, target.origin.y, target.origin.z,
                  target.extent.value_or(whole)};
    const auto fits = [](std::size_t start, std::size_t size, std::size_t limit) {
        return start + size <= limit;
    };
    if (!fits(box.x, box.extent.width, whole.width) ||
        !fits(box.y, box.extent.height, whole.height) ||
        !fits(box.z, box.extent.depth, whole.depth))
        fail(Reason::out_of_range, attempt,
             "a region of %s at (%d, %d, %d) leaves level %u, which is %s. Choose one inside it.",
             extent_text(box.extent).c_str(), as_int(box.x), as_int(box.y), as_int(box.z), level,
             extent_text(whole).c_str());
    return box;
}

/// Calls `use(piece)`: once or, for an atlas whose last row is not full, twice. `advice` is for an
/// array and a region that differ in size.
template <class Use>
GLCUDA_OUTLINE void cut(const DeviceArray& array, const Box& box, const CopyTarget& target,
                        const CopyOptions& options, const char* advice, const Attempt& attempt,
                        Use use) {
    Piece piece{array, box, {box.extent.width, box.extent.height}};
    const bool is_batch = array.count != 1 || target.tile;
    if (is_batch && (array.extent.depth != 1 || array.count > INT32_MAX))
        fail(Reason::out_of_range, attempt,
             "the array is %zu volumes of %s. Give a list with an image for each.", array.count,
             extent_text(array.extent).c_str());
    if (is_batch) {
        piece.array.extent.depth = static_cast<unsigned>(std::exchange(piece.array.count, 1));
        piece.array.strides.z = array.batch_stride;
    }
    const Extent size = piece.array.extent;
    const bool is_atlas = target.tile || (is_batch && box.extent.depth == 1) ||
                          (array.batch_stride != 0 && size.depth == 1 && !options.resize);
    if (is_atlas) piece.tile = target.tile.value_or(Extent{size.width, size.height});
    const bool resizes = size.width != piece.tile.width || size.height != piece.tile.height;
    if (is_empty(piece.array) && (is_batch || size == box.extent)) return;
    if ((resizes && (!options.resize || is_empty(piece.array))) ||
        (!is_atlas && size.depth != box.extent.depth))
        fail(Reason::out_of_range, attempt,
             "the array is %s and the image region %s. Make the two agree, give a region, or ask "
             "to resize.%s",
             extent_text(size).c_str(), extent_text(is_atlas ? piece.tile : box.extent).c_str(),
             advice);
    if (!is_atlas) return piece.tile.width != 0 && piece.tile.height != 0 ? use(piece) : void();

    const Extent tile = piece.tile;
    if (options.resize && !target.tile)
        fail(Reason::invalid_argument, attempt,
             "the size of the atlas's tiles is not known when they are resized. Call tiles() on "
             "the region.");
    if (tile.width == 0 || tile.height == 0 || box.extent.depth != 1 ||
        box.extent.width % tile.width != 0 || box.extent.height % tile.height != 0 ||
        std::size_t{box.extent.width / tile.width} * (box.extent.height / tile.height) < size.depth)
        fail(Reason::out_of_range, attempt,
             "the array is %u images, and the image region, %s, is not a grid of as many tiles of "
             "%s. Make the two agree, or give a region.%s",
             size.depth, extent_text(box.extent).c_str(), extent_text(tile).c_str(), advice);
    const Piece all = piece;
    piece.columns = box.extent.width / tile.width;
    const unsigned rows = size.depth / piece.columns, rest = size.depth % piece.columns;
    piece.array = all.slices(0, size.depth - rest);
    piece.box.extent.height = rows * tile.height;
    if (rows > 0) use(piece);
    piece.array = all.slices(size.depth - rest, rest);
    piece.box = {
        box.level, box.x, box.y + rows * tile.height, box.z, {rest * tile.width, tile.height}};
    if (rest > 0) use(piece);
}

GLCUDA_END_DETAIL
