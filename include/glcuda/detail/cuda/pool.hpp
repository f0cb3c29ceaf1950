#pragma once

#include <glcuda/detail/cuda/chunk.hpp>
#include <glcuda/detail/cuda/streams.hpp>

#include <map>
#include <mutex>
#include <vector>

GLCUDA_BEGIN_DETAIL

struct Block;

/// A chunk cut into equal places.
struct Slab {
    Slab(const ContextPtr& context, std::size_t bytes, const Attempt& attempt)
        : chunk{context, bytes, attempt} {}

    Chunk chunk;
    std::vector<CUdeviceptr> vacant;
};

/// All shareable memory. Small blocks share slabs, by powers of two, so that they cost neither a
/// 2 MiB allocation nor an import each. A slab is freed with its last block.
struct Pool {

    struct Record {
        std::size_t size = 0;
        std::weak_ptr<Block> block;
        std::shared_ptr<Block> held; ///< Until `free_shareable`.
    };

    std::mutex mutex;
    std::map<std::pair<unsigned long long, std::size_t>, std::vector<std::weak_ptr<Slab>>>
        slabs; ///< By context and size of place.
    std::map<CUdeviceptr, Record> blocks;
};

GLCUDA_PROCESS_WIDE inline Pool& memory_pool() {
    static auto* const pool = new Pool;
    return *pool;
}

/// Shareable memory, returned to the pool when its last owner lets go.
struct Block : Immovable {
    ContextPtr context;
    std::shared_ptr<Slab> slab;
    CUdeviceptr address = 0;
    std::size_t size = 0;

    /// Another GL context may still have draws queued on it, which nothing can wait for. So its
    /// place is not used again; GL keeps the slab's memory alive for as long as it needs to.
    std::atomic<bool> seen_by_gl{false};

    ~Block() {
        if (address == 0 || process().forked) return;
        // As cudaFree does, so that no kernel still uses the place when it is reused or unmapped.
        context->clean_up([] { wait_for_context({"clean up"}); });
        Pool& pool = memory_pool();
        const std::lock_guard lock{pool.mutex};
        pool.blocks.erase(address);
        if (!seen_by_gl) slab->vacant.push_back(address); // Never allocates: it held this before.
    }
};

/// The pool's mutex must be held.
inline std::shared_ptr<Slab> slab_with_room(const ContextPtr& context, std::size_t bytes,
                                            const Attempt& attempt) {
    static constexpr std::size_t smallest = 512, largest_shared = std::size_t{1} << 20U;
    if (bytes > largest_shared) {
        auto slab = std::make_shared<Slab>(context, bytes, attempt);
        slab->vacant.push_back(slab->chunk.address());
        return slab;
    }
    std::size_t place = smallest;
    while (place < bytes) place *= 2;
    auto& known = memory_pool().slabs[{context->id(), place}];
    for (std::size_t i = known.size(); i-- > 0;) {
        auto slab = known[i].lock();
        if (!slab) known.erase(known.begin() + static_cast<std::ptrdiff_t>(i));
        else if (!slab->vacant.empty()) return slab;
    }
    auto slab = std::make_shared<Slab>(context, place, attempt);
    for (std::size_t left = slab->chunk.size() / place; left > 0; --left)
        slab->vacant.push_back(slab->chunk.address() + (left - 1) * place);
    known.push_back(slab);
    return slab;
}

/// The size of `count` elements, or an error if no GPU could hold them.
inline std::size_t checked_bytes(std::size_t count, std::size_t size, const Attempt& attempt) {
    if (count > (std::size_t{1} << 48U) / size)
        fail(Reason::out_of_memory, attempt, count, " elements of ", size,
             " bytes are more than any GPU holds. Check the count.");
    return count * size;
}

/// Null for zero bytes. A block is aligned to its size, rounded up to a power of two, or to 2 MiB.
inline std::shared_ptr<Block> allocate_block(const ContextPtr& context, std::size_t bytes,
                                             const Attempt& attempt) {
    if (checked_bytes(bytes, 1, attempt) == 0) return nullptr;
    const ContextScope scope{*context, attempt};
    auto block = std::make_shared<Block>();
    block->context = context;
    block->size = bytes;
    Pool& pool = memory_pool();
    const std::lock_guard lock{pool.mutex};
    block->slab = slab_with_room(context, bytes, attempt);
    pool.blocks[block->slab->vacant.back()] = {bytes, block, nullptr};
    block->address = block->slab->vacant.back();
    block->slab->vacant.pop_back();
    return block;
}

/// Memory that the pool keeps allocated until it is told to let go.
inline void* allocate_held(const ContextPtr& context, std::size_t bytes) {
    const auto block = allocate_block(context, bytes, {"allocate shareable memory"});
    if (!block) return nullptr;
    Pool& pool = memory_pool();
    const std::lock_guard lock{pool.mutex};
    pool.blocks[block->address].held = block;
    return reinterpret_cast<void*>(block->address);
}

inline void free_held(CUdeviceptr address) {
    std::shared_ptr<Block> block; // Its destructor takes the lock, so it is dropped after that.
    Pool& pool = memory_pool();
    const std::lock_guard lock{pool.mutex};
    const auto found = pool.blocks.find(address);
    if (found != pool.blocks.end()) block = std::move(found->second.held);
    if (!block)
        fail(Reason::invalid_argument, {"free shareable memory"}, Hex{address},
             " is not from allocate_shareable, or was freed already. Free each once.");
}

/// The block that holds an address, or null.
inline std::shared_ptr<Block> find_block(CUdeviceptr address) {
    Pool& pool = memory_pool();
    const std::lock_guard lock{pool.mutex};
    auto found = pool.blocks.upper_bound(address);
    if (found == pool.blocks.begin()) return nullptr;
    --found;
    return address - found->first < found->second.size ? found->second.block.lock() : nullptr;
}

GLCUDA_END_DETAIL
