#pragma once

#include <glcuda/detail/base/mutex.hpp>
#include <glcuda/detail/base/table.hpp>

#include <memory>

GLCUDA_BEGIN_DETAIL

/// Finds the one object for a key. It is made on demand and lives while someone holds it.
class SharedObjects {
public:
    static constexpr Process::Part part = Process::shared_objects;

    enum Topic : std::uint64_t { claim, proxy_buffers, gl_import, cuda_import, workspace };

    template <class T, class Make> static std::shared_ptr<T> get(const Key& key, Make make) {
        auto& all = process_part<SharedObjects>();
        std::shared_ptr<void> found = all.find_or_add(key, nullptr);
        if (!found) found = all.find_or_add(key, make()); // Unlocked, as making may get another.
        return std::static_pointer_cast<T>(found);
    }

private:
    std::shared_ptr<void> find_or_add(const Key& key, const std::shared_ptr<void>& made) {
        const Lock lock{mutex_};
        if (objects_.size() > sweep_at_) {
            objects_.keep_if([](const std::weak_ptr<void>& entry) { return !entry.expired(); });
            sweep_at_ = 2 * objects_.size() + 64;
        }
        std::weak_ptr<void>& entry = objects_[key];
        if (auto found = entry.lock()) return found;
        entry = made;
        return made;
    }

    Mutex mutex_;
    Table<std::weak_ptr<void>> objects_;
    std::size_t sweep_at_ = 64;
};

GLCUDA_END_DETAIL
