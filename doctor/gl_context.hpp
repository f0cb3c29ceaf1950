#pragma once

#include <memory>

namespace doctor {

/// A GL context of the self-test's own: headless through EGL, or in a hidden window on Windows.
class GLContext {
public:
    /// Makes it current and loads GL's functions. With `shares_with`, it joins that share group.
    explicit GLContext(const GLContext* shares_with = nullptr);
    GLContext(const GLContext&) = delete;
    GLContext& operator=(const GLContext&) = delete;
    ~GLContext();

private:
    struct Native;
    std::unique_ptr<Native> native_;
};

} // namespace doctor
