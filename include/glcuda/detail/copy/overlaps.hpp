#pragma once

#include <glcuda/detail/common/pixels.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// Finds two writes of a batch that meet, in n log n time.
class Overlaps {
public:
    /// `object` is anything that tells the target from others.
    GLCUDA_OUTLINE void add(std::uint64_t object, const Box& box, const Attempt& attempt) {
        for (unsigned z = box.z; z < box.z + box.extent.depth; ++z)
            rectangles_.push_back({object, box.level, z, box.y, box.y + box.extent.height, box.x,
                                   std::size_t{box.x} + box.extent.width, attempt});
    }

    GLCUDA_OUTLINE void add(std::uint64_t object, std::size_t offset, std::size_t bytes,
                            const Attempt& attempt) {
        rectangles_.push_back({object, 0, 0, 0, 1, offset, offset + bytes, attempt});
    }

    /// Sweeps each slice upwards, keeping the last rectangle seen above each stretch of x.
    GLCUDA_OUTLINE void require_none() {
        const auto slice = [](const Rectangle& r) { return std::tuple{r.object, r.level, r.z}; };
        std::sort(rectangles_.begin(), rectangles_.end(),
                  [](const Rectangle& a, const Rectangle& b) {
                      return std::tie(a.object, a.level, a.z, a.bottom, a.left) <
                             std::tie(b.object, b.level, b.z, b.bottom, b.left);
                  });
        std::map<std::size_t, const Rectangle*> by_right_edge;
        for (const Rectangle& next : rectangles_) {
            if (!by_right_edge.empty() && slice(*by_right_edge.begin()->second) != slice(next))
                by_right_edge.clear();
            auto other = by_right_edge.upper_bound(next.left);
            for (; other != by_right_edge.end() && other->second->left < next.right;
                 other = by_right_edge.erase(other))
                if (other->second->top > next.bottom)
                    fail(Reason::invalid_argument, next.attempt,
                         "another copy in the batch writes some of the same texels or bytes. Make "
                         "the later one in a call of its own.");
            by_right_edge.emplace_hint(other, next.right, &next);
        }
    }

private:
    struct Rectangle {
        std::uint64_t object;
        unsigned level, z, bottom, top;
        std::size_t left, right;
        Attempt attempt;
    };

    std::vector<Rectangle> rectangles_;
};

GLCUDA_END_DETAIL
