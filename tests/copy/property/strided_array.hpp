#pragma once

#include "numbers.hpp"

#include "../../support/test.hpp"

#include <glcuda/device_array.hpp>

namespace property {

/// Device memory that all the arrays of a round lie in, so that one transfer moves them all.
struct Arena {
    static constexpr std::size_t capacity = std::size_t{16} << 20U;

    test::DeviceMemory device{capacity};
    test::Bytes before, after;
};

/// An array whose axes are in any order, direction and spacing.
class StridedArray {
public:
    StridedArray() = default;

    StridedArray(Dice& dice, Arena& arena, const Type& of, const glcuda::Extent& extent,
                 unsigned channels)
        : type{&of}, arena_{&arena} {
        described.type = of.type;
        described.extent = extent;
        described.channels = channels;
        glcuda::Strides& strides = described.strides;
        std::pair<std::ptrdiff_t*, unsigned> axes[] = {{&strides.channel, channels},
                                                       {&strides.x, extent.width},
                                                       {&strides.y, extent.height},
                                                       {&strides.z, extent.depth}};
        const bool tight = dice.one_in(3);
        for (unsigned i = 3; i > 0 && !tight; --i) std::swap(axes[i], axes[dice.below(i + 1)]);

        start_ = (arena.before.size() + 15) / 16 * 16 + (tight ? 0 : of.size * dice.below(4));
        origin_ = static_cast<std::ptrdiff_t>(start_);
        std::ptrdiff_t span = of.size;
        for (const auto& [stride, size] : axes) {
            if (!tight && dice.one_in(3)) span += of.size;
            *stride = !tight && dice.one_in(4) ? -span : span;
            if (*stride < 0) origin_ += span * (size - 1);
            span *= size;
        }
        end_ = start_ + static_cast<std::size_t>(span);
        arena.before.resize(end_, 0xA5);
        REQUIRE(end_ <= Arena::capacity);
        described.data = arena.device.as<unsigned char>() + origin_;
    }

    /// Calls `use(x, y, z, channel)` for every element, in a buffer's order.
    template <class Use> void each(Use use) const {
        for (unsigned z = 0; z < described.extent.depth; ++z)
            for (unsigned y = 0; y < described.extent.height; ++y)
                for (unsigned x = 0; x < described.extent.width; ++x)
                    for (unsigned c = 0; c < described.channels; ++c) use(x, y, z, c);
    }

    [[nodiscard]] std::size_t offset(unsigned x, unsigned y, unsigned z, unsigned c) const {
        const glcuda::Strides& step = described.strides;
        return static_cast<std::size_t>(origin_ + step.x * x + step.y * y + step.z * z +
                                        step.channel * c);
    }

    /// Mostly values from `low` to `high`, and some from the ends of the type.
    void fill(Dice& dice, double low, double high) const {
        const double margin = 0.1 * high - 0.1 * low;
        each([&](unsigned x, unsigned y, unsigned z, unsigned c) {
            const double value = !dice.one_in(10)
                                     ? dice.between(low - margin, high + margin)
                                     : dice.pick({type->least, type->most, 0.0, low, high, HUGE_VAL,
                                                  -HUGE_VAL, std::nan("")});
            store_near(&arena_->before[offset(x, y, z, c)], value, *type);
        });
    }

    /// Whether the bytes between its elements are as they were.
    [[nodiscard]] bool has_kept_its_gaps() const {
        test::Bytes now{arena_->after.data() + start_, arena_->after.data() + end_};
        each([&](unsigned x, unsigned y, unsigned z, unsigned c) {
            std::memcpy(&now[offset(x, y, z, c) - start_], &arena_->before[offset(x, y, z, c)],
                        type->size);
        });
        return std::equal(now.begin(), now.end(), arena_->before.data() + start_);
    }

    const Type* type = nullptr;
    glcuda::DeviceArray described;

private:
    Arena* arena_ = nullptr;
    std::size_t start_ = 0, end_ = 0;
    std::ptrdiff_t origin_ = 0;
};

} // namespace property
