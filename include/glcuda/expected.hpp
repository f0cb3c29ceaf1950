#pragma once

#include <glcuda/error.hpp>

#include <optional>
#include <utility>

GLCUDA_BEGIN_NAMESPACE

/// A resource or a mapping, or else the Error that kept it from being made. Its members are named
/// as those of C++23's `std::expected`. After a failure, `*` gives an empty resource or mapping.
template <class T> class GLCUDA_NODISCARD_TYPE Expected {
public:
    explicit Expected(T value) noexcept : value_{std::move(value)} {}
    explicit Expected(const Error& error) : error_{error} {}

    /// False if it holds an error.
    [[nodiscard]] bool has_value() const noexcept { return !error_; }
    explicit operator bool() const noexcept { return has_value(); }

    T& operator*() & noexcept { return value_; }
    const T& operator*() const& noexcept { return value_; }
    T&& operator*() && noexcept { return std::move(value_); }
    T* operator->() noexcept { return &value_; }
    const T* operator->() const noexcept { return &value_; }

    /// Fails with `invalid_argument` if there is no error.
    [[nodiscard]] const Error& error() const {
        if (!error_)
            detail::refuse(Reason::invalid_argument, {"get an error"},
                           "there is none. Test the result first.");
        return *error_;
    }

private:
    T value_;
    std::optional<Error> error_;
};

GLCUDA_END_NAMESPACE
