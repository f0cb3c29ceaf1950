#pragma once

#include <glcuda/detail/core/failure.hpp>

#include <utility>

GLCUDA_BEGIN_DETAIL

/// The one move-only handle: every CUDA and GL object is freed by it. A zero value is empty.
/// The deleter must not throw. In a forked child it is not run, as the object is the parent's.
template <class T, class Deleter> class Owned {
public:
    Owned() = default;
    Owned(T value, Deleter deleter) noexcept : value_{value}, deleter_{std::move(deleter)} {}
    Owned(Owned&& other) noexcept : value_{other.release()}, deleter_{std::move(other.deleter_)} {}

    Owned& operator=(Owned&& other) noexcept {
        if (this != &other) {
            reset();
            value_ = other.release();
            deleter_ = std::move(other.deleter_);
        }
        return *this;
    }

    ~Owned() { reset(); }

    GLCUDA_OUTLINE void reset() noexcept {
        if (const T value = release(); value != T{} && !process().forked) deleter_(value);
    }

    /// Gives up the value without freeing it.
    T release() noexcept {
        const T value = value_;
        value_ = T{};
        return value;
    }

    [[nodiscard]] T get() const noexcept { return value_; }
    [[nodiscard]] const Deleter& deleter() const noexcept { return deleter_; }
    explicit operator bool() const noexcept { return value_ != T{}; }

private:
    T value_{};
    Deleter deleter_{};
};

GLCUDA_END_DETAIL
