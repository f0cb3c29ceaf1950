#pragma once

#include <glcuda/detail/shared/chunk.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>

GLCUDA_BEGIN_DETAIL

/// A chunk that blocks are cut from. Its first 2 MiB are halved as often as a block needs, and
/// halves are joined again when both are free. A larger block has a slab to itself.
class Slab : Immovable {
public:
    static constexpr std::size_t smallest_place = 512, shared_bytes = std::size_t{1} << 21U;

    Slab(const ContextPtr& context, std::size_t bytes, const Attempt& attempt)
        : chunk{context, bytes, attempt} {
        for (std::size_t first = 1, size = shared_bytes; size >= smallest_place;
             first *= 2, size /= 2)
            std::fill_n(&largest_free_[first], first, units(size));
    }

    /// `size` is a power of two. Returns 0 if there is no room.
    CUdeviceptr take(std::size_t size) noexcept {
        for (; !resting_.empty() && Clock::now() > resting_.front().until; resting_.pop_front())
            give_back(resting_.front().address, resting_.front().size);
        if (largest_free_[1] < units(size)) return 0;
        std::size_t node = 1;
        for (std::size_t span = shared_bytes; span > size; span /= 2) {
            const std::size_t left = largest_free_[2 * node], right = largest_free_[2 * node + 1];
            // Prefer the half that fits more tightly.
            const bool goes_right = left < units(size) || (right >= units(size) && right < left);
            node = 2 * node + (goes_right ? 1 : 0);
        }
        set(node, size, 0);
        return chunk.address() + node * size - shared_bytes;
    }

    void give_back(CUdeviceptr address, std::size_t size) noexcept {
        set((address - chunk.address() + shared_bytes) / size, size, units(size));
    }

    /// For a place on which another GL context may still have commands queued. Nothing can wait for
    /// those, so the place rests for far longer than a frame before it is used again.
    void give_back_later(CUdeviceptr address, std::size_t size) {
        resting_.push_back({address, size, Clock::now() + std::chrono::seconds{1}});
    }

    const Chunk chunk;

private:
    using Clock = std::chrono::steady_clock;

    struct Resting {
        CUdeviceptr address;
        std::size_t size;
        Clock::time_point until;
    };

    static std::uint16_t units(std::size_t bytes) noexcept {
        return static_cast<std::uint16_t>(bytes / smallest_place);
    }

    void set(std::size_t node, std::size_t size, std::uint16_t free) noexcept {
        largest_free_[node] = free;
        for (; node > 1; node /= 2, size *= 2) {
            const std::uint16_t own = largest_free_[node], other = largest_free_[node ^ 1U];
            largest_free_[node / 2] = own == units(size) && other == units(size)
                                          ? units(2 * size)
                                          : (std::max)(own, other);
        }
    }

    /// A binary tree, with the halves of node n at 2n and 2n + 1. Each holds its largest free
    /// place.
    std::array<std::uint16_t, 2 * shared_bytes / smallest_place> largest_free_{};
    std::deque<Resting> resting_;
};

GLCUDA_END_DETAIL
