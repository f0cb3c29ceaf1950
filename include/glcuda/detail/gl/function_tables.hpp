#pragma once

#include <glcuda/detail/core/gl.hpp>

GLCUDA_BEGIN_DETAIL

/// GL's functions for each kind of context in a share group. The contexts of one group may differ
/// in version and profile, and GL_VERSION tells those kinds apart.
class FunctionTables : Immovable {
public:
    explicit FunctionTables(GL api) : first_{std::move(api)} {}

    /// The table of the context in which the group was first seen.
    [[nodiscard]] const GL& first() const noexcept { return first_.api; }

    /// The table of the current context, or the first if none is current.
    [[nodiscard]] const GL& current() const {
        const char* description = can_be_called() ? first_.api.get_string(gl::version) : nullptr;
        for (const Node* node = &first_;; node = node->next) {
            if (description == nullptr || node->api.description == description) return node->api;
            if (node->next == nullptr) append_current(*node);
        }
    }

    /// Whether the functions may be called at all, whichever context is current, if any.
    [[nodiscard]] bool can_be_called() const noexcept {
#ifdef _WIN32
        // A WGL function may be called only in a context of the driver that handed it out.
        decltype(GL::is_shader) theirs = nullptr;
        assign(theirs, first_.api.system.get_proc_address("glIsShader"));
        if (theirs != first_.api.is_shader) return false;
#endif
        return !process().forked && first_.api.system.may_call();
    }

private:
    /// The list only grows, so that every mapping can read it without a lock.
    struct Node {
        GL api;
        mutable std::atomic<Node*> next{nullptr};
    };

    GLCUDA_COLD void append_current(const Node& last) const {
        Node *none = nullptr, *added = new Node{GL{first_.api.system}};
        if (!last.next.compare_exchange_strong(none, added)) delete added;
    }

    Node first_;
};

GLCUDA_END_DETAIL
