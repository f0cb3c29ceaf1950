#pragma once

#include <glcuda/detail/core/config.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

GLCUDA_BEGIN_DETAIL

inline std::uint64_t key_of(const void* pointer) noexcept {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Finds the one object that belongs to a key. It is made on demand, and lives while someone holds
/// it. Any thread may ask.
class SharedObjects {
public:
    /// The first number of a key is a Topic, which decides the object's type.
    using Key = std::array<std::uint64_t, 4>;
    enum Topic : std::uint64_t { proxy_buffers, gl_import, cuda_import, pass_tools, workspace };

    template <class T, class Make> static std::shared_ptr<T> get(const Key& key, Make make) {
        std::shared_ptr<void> found = all().find_or_add(key, nullptr);
        // The mutex is free meanwhile, because making one object may ask for another.
        if (!found) found = all().find_or_add(key, make());
        return std::static_pointer_cast<T>(found);
    }

private:
    GLCUDA_PROCESS_WIDE static SharedObjects& all() {
        static auto* const objects = new SharedObjects;
        return *objects;
    }

    GLCUDA_OUTLINE std::shared_ptr<void> find_or_add(const Key& key,
                                                     const std::shared_ptr<void>& made) {
        const std::lock_guard lock{mutex_};
        if (objects_.size() > sweep_at_) {
            for (auto entry = objects_.begin(); entry != objects_.end();)
                entry = entry->second.expired() ? objects_.erase(entry) : std::next(entry);
            sweep_at_ = 2 * objects_.size() + 64;
        }
        std::weak_ptr<void>& entry = objects_[key];
        if (auto found = entry.lock()) return found;
        entry = made;
        return made;
    }

    std::mutex mutex_;
    std::map<Key, std::weak_ptr<void>> objects_;
    std::size_t sweep_at_ = 64;
};

GLCUDA_END_DETAIL
