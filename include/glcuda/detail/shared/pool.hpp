#pragma once

#include <glcuda/detail/common/suballocations.hpp>
#include <glcuda/detail/shared/slab.hpp>

#include <map>
#include <mutex>
#include <vector>

GLCUDA_BEGIN_DETAIL

struct Block;

/// All shareable memory. Small blocks share slabs, so that they cost neither a 2 MiB allocation nor
/// an import each. A slab is freed with its last block.
struct Pool {
    std::mutex mutex;
    /// The slabs of each context, the oldest first.
    std::map<unsigned long long, std::vector<std::weak_ptr<Slab>>> slabs;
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
    std::size_t place_size = 0; ///< What it takes of a slab that it shares. Otherwise 0.

    /// How many GL objects have been put on it, less those that are known to be finished with.
    std::atomic<unsigned> gl_users{0};

    ~Block() {
        if (address == 0 || process().forked) return;
        // This waits as cudaFree does, so that no kernel uses the place once it is reused or
        // unmapped.
        context->clean_up([] { wait_for_context({"clean up"}); });
        report_failure_of([this] {
            Pool& pool = memory_pool();
            const std::lock_guard lock{pool.mutex};
            Suballocations& known = Suballocations::all();
            const std::lock_guard known_lock{known.mutex};
            known.by_address.erase(address);
            if (place_size != 0 && gl_users == 0) slab->give_back(address, place_size);
            else if (place_size != 0) slab->give_back_later(address, place_size);
        });
    }
};

/// Gives a block its slab and its address. The pool's mutex must be held.
inline void find_room(Block& block, const Attempt& attempt) {
    if (block.size > Slab::shared_bytes / 2) {
        block.slab = std::make_shared<Slab>(block.context, block.size, attempt);
        block.address = block.slab->chunk.address();
        return;
    }
    block.place_size = Slab::smallest_place;
    while (block.place_size < block.size) block.place_size *= 2;
    auto& known = memory_pool().slabs[block.context->id()];
    known.erase(std::remove_if(known.begin(), known.end(),
                               [](const std::weak_ptr<Slab>& slab) { return slab.expired(); }),
                known.end());
    for (std::size_t i = 0; i < known.size() && block.address == 0; ++i)
        if ((block.slab = known[i].lock())) block.address = block.slab->take(block.place_size);
    if (block.address != 0) return;
    block.slab = std::make_shared<Slab>(block.context, Slab::shared_bytes, attempt);
    known.push_back(block.slab);
    block.address = block.slab->take(block.place_size);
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
    find_room(*block, attempt);
    Suballocations& known = Suballocations::all();
    const std::lock_guard known_lock{known.mutex};
    known.by_address[block->address] = {bytes, block, nullptr};
    return block;
}

/// The block that holds an address, or null.
inline std::shared_ptr<Block> find_block(CUdeviceptr address) {
    Suballocations& known = Suballocations::all();
    const std::lock_guard lock{known.mutex};
    const auto* found = known.find(address);
    return found != nullptr ? std::static_pointer_cast<Block>(found->second.block.lock()) : nullptr;
}

GLCUDA_END_DETAIL
